// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "core/file.h"
#include "core/size.h"
#include "map/facts.h"
#include "map/load.h"

#define FILE_LIMIT (16 * MIB)

/* In the configuration space of the host bridge, from Sandy Bridge on. */
#define BRIDGE_REMAPBASE 0x90
#define BRIDGE_TOLUD 0xbc

/* Empty if it cannot be read. */
static GString *read_below(const char *root, const char *path)
{
	g_autofree char *full = g_build_filename(root, path, NULL);

	return file_read(full, FILE_LIMIT, NULL) ?: g_string_new(NULL);
}

/* Returns what /proc/cpuinfo says for @key about the first CPU. */
static char *cpu_text(const char *cpuinfo, const char *key)
{
	g_autofree char *pattern = g_strdup_printf("^%s[ \t]*:(.*)", key);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(regex, cpuinfo, 0, &match))
		return g_strdup("");
	return g_strstrip(g_match_info_fetch(match, 1));
}

static unsigned int cpu_number(const char *cpuinfo, const char *key)
{
	g_autofree char *text = cpu_text(cpuinfo, key);

	return strtoul(text, NULL, 10);
}

/* Reads a line of /proc/iomem, unless it is indented. Only root sees addresses other than 0. */
static void read_resource(Facts *facts, char *line)
{
	uint64_t start, end;

	if (!g_ascii_isxdigit(*line))
		return;
	start = strtoull(line, &line, 16);
	end = *line == '-' ? strtoull(line + 1, &line, 16) + 1 : 0;
	if (start >= end || end >> MAP_MAX_BITS)
		return;
	if (g_str_has_prefix(line, " : PCI Bus") && start >= MIB && start < 4 * GIB &&
	    !facts->pci_start)
		facts->pci_start = start;
	start = (start + FRAME_BYTES - 1) & -FRAME_BYTES;
	end &= -FRAME_BYTES;
	if (g_str_equal(g_strchomp(line), " : System RAM") && start < end)
		extents_add(&facts->ram, start, end - start);
}

Facts *facts_new(const char *cpuinfo, const char *iomem)
{
	g_autofree char *flags = cpu_text(cpuinfo, "flags");
	g_auto(GStrv) lines = g_strsplit(iomem, "\n", 0);
	Facts *facts = g_new0(Facts, 1);

	facts->vendor = cpu_text(cpuinfo, "vendor_id");
	facts->cpu_name = cpu_text(cpuinfo, "model name");
	facts->family = cpu_number(cpuinfo, "cpu family");
	facts->model = cpu_number(cpuinfo, "model");
	facts->stepping = cpu_number(cpuinfo, "stepping");
	facts->virtual = strstr(flags, "hypervisor");
	facts->dimms = g_array_new(false, false, sizeof(struct dimm));
	for (char **line = lines; *line; line++)
		read_resource(facts, *line);
	extent_list_normalize(&facts->ram);
	return facts;
}

static char *read_firmware(const char *root)
{
	static const char *const files[] = { "board_vendor", "board_name", "bios_version",
					     "bios_date" };
	GString *all = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *path = g_strconcat("sys/class/dmi/id/", files[i], NULL);
		g_autoptr(GString) text = read_below(root, path);

		g_string_append_printf(all, "%s ", g_strstrip(text->str));
	}
	return g_strstrip(g_string_free(all, false));
}

static void read_bridge(Facts *facts, const char *root)
{
	g_autoptr(GString) config = read_below(root, "sys/bus/pci/devices/0000:00:00.0/config");
	uint32_t tolud;

	if (config->len < BRIDGE_TOLUD + sizeof(tolud))
		return;
	memcpy(&tolud, config->str + BRIDGE_TOLUD, sizeof(tolud));
	memcpy(&facts->remap_base, config->str + BRIDGE_REMAPBASE, sizeof(facts->remap_base));
	facts->tolud = tolud & -MIB;
	facts->remap_base &= -MIB;
}

Facts *facts_read(const char *root)
{
	g_autoptr(GString) cpuinfo = read_below(root, "proc/cpuinfo");
	g_autoptr(GString) iomem = read_below(root, "proc/iomem");
	g_autoptr(GString) smbios = read_below(root, "sys/firmware/dmi/tables/DMI");
	g_autoptr(GString) slit = read_below(root, "sys/firmware/acpi/tables/SLIT");
	Facts *facts = facts_new(cpuinfo->str, iomem->str);

	smbios_read_dimms((const uint8_t *)smbios->str, smbios->len, facts->dimms);
	facts->firmware = read_firmware(root);
	facts->distances = g_compute_checksum_for_string(G_CHECKSUM_SHA256, slit->str, slit->len);
	read_bridge(facts, root);
	return facts;
}

void facts_free(Facts *facts)
{
	extent_list_free(&facts->ram);
	g_array_unref(facts->dimms);
	g_free(facts->distances);
	g_free(facts->firmware);
	g_free(facts->cpu_name);
	g_free(facts->vendor);
	g_free(facts);
}

uint64_t facts_ram_end(const Facts *facts)
{
	const struct extent_list *ram = &facts->ram;

	return ram->count ? ram->at[ram->count - 1].start + ram->at[ram->count - 1].bytes : 0;
}

uint64_t facts_installed(const Facts *facts)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < facts->dimms->len; i++)
		bytes += g_array_index(facts->dimms, struct dimm, i).bytes;
	return bytes;
}

bool facts_find_unmapped(const Facts *facts, const struct map *map, uint64_t *address)
{
	uint64_t dram, known;

	for (size_t i = 0; i < facts->ram.count; i++) {
		const struct extent *ram = &facts->ram.at[i];

		for (*address = ram->start; *address < ram->start + ram->bytes; *address += known)
			if (!(known = map_to_dram(map, *address, &dram)))
				return true;
	}
	return false;
}
