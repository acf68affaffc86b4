// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/file.h"
#include "core/size.h"
#include "map/facts.h"
#include "map/load.h"
#include "map/registers.h"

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
	facts->devices = g_array_new(false, false, sizeof(struct dimm));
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

	smbios_read_devices((const uint8_t *)smbios->str, smbios->len, facts);
	facts->firmware = read_firmware(root);
	facts->distances = g_compute_checksum_for_string(G_CHECKSUM_SHA256, slit->str, slit->len);
	read_bridge(facts, root);
	registers_gather(facts, root);
	return facts;
}

void facts_free(Facts *facts)
{
	extent_list_free(&facts->ram);
	g_array_unref(facts->devices);
	g_array_unref(facts->dimms);
	dump_free(&facts->registers);
	g_free(facts->no_registers);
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

bool facts_dimm_needs(const Facts *facts, struct dimm_needs *needs)
{
	*needs = (struct dimm_needs){ 0 };
	for (unsigned int i = 0; i < facts->dimms->len; i++) {
		const struct dimm_kind *kind = &g_array_index(facts->dimms, struct dimm, i).kind;

		if (kind->type == DIMM_TYPE_UNKNOWN)
			return false;
		dimm_needs_add(needs, kind);
	}
	return facts->dimms->len;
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

#define PART "(cpu|dimms|firmware|layout|registers):[0-9a-f]{8}"

static void add_part(GString *fingerprint, const char *name, const char *text)
{
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	g_string_append_printf(fingerprint, "%s:%.8s ", name, digest);
}

/* Serial numbers stay out: a DIMM of the same model in the same slot keeps the map. */
static char *describe_dimms(const Facts *facts)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < facts->devices->len; i++) {
		const struct dimm *dimm = &g_array_index(facts->devices, struct dimm, i);

		g_string_append_printf(text, "%s/%s/%" PRIu64 "/%u/%u\n", dimm->slot, dimm->model,
				       dimm->bytes, dimm->ddr, dimm->ranks);
	}
	return g_string_free(text, false);
}

/* Firmware moves its small reservations from boot to boot, so the layout is only its outline. */
char *fingerprint_of(const Facts *facts)
{
	g_autofree char *cpu = g_strdup_printf("%s/%u/%u/%u", facts->vendor, facts->family,
					       facts->model, facts->stepping);
	g_autofree char *layout = g_strdup_printf("%" PRIu64 "/%" PRIu64 "/%s", facts->pci_start,
						  facts_ram_end(facts), facts->distances);
	g_autofree char *registers = g_strdup_printf("%" PRIx64, dump_digest(&facts->registers));
	g_autofree char *dimms = describe_dimms(facts);
	GString *fingerprint = g_string_new(NULL);

	add_part(fingerprint, "cpu", cpu);
	if (*dimms)
		add_part(fingerprint, "dimms", dimms);
	if (*facts->firmware)
		add_part(fingerprint, "firmware", facts->firmware);
	if (facts->ram.count)
		add_part(fingerprint, "layout", layout);
	if (facts->registers.count)
		add_part(fingerprint, "registers", registers);
	return g_strchomp(g_string_free(fingerprint, false));
}

char *fingerprint_of_host(void)
{
	g_autoptr(Facts) facts = facts_read("/");

	return fingerprint_of(facts);
}

bool fingerprint_parse(const char *where, const char *value, void *target, GError **error)
{
	char *text = *(char **)target = g_strdelimit(g_ascii_strdown(value, -1), "\t", ' ');

	if (!g_regex_match_simple("^" PART "( +" PART "){0,4}$", text, G_REGEX_RAW, 0))
		return bad_input(
			error,
			"%s: not a fingerprint; remove the line, then run 'zebram map accept'",
			where);
	return true;
}

char *fingerprint_changes(const char *recorded, const char *now, bool lenient)
{
	g_auto(GStrv) parts = g_strsplit(recorded, " ", 0);
	GString *changes = g_string_new(NULL);

	for (char **part = parts; *part; part++) {
		g_autofree char *name = g_strndup(*part, strcspn(*part, ":"));

		if (!strstr(now, *part) && (!lenient || strstr(now, name)))
			g_string_append_printf(changes, "%s%s", changes->len ? ", " : "", name);
	}
	return g_string_free(changes, false);
}

/* Only root can read every part. Others may skip those, because they cannot place memory. */
bool fingerprint_check(const char *recorded, GError **error)
{
	bool needs_registers = strstr(recorded, "registers:") && !geteuid();
	g_autoptr(Facts) facts = needs_registers ? registers_of_host(error) : facts_read("/");
	g_autofree char *now = NULL, *changes = NULL;

	if (!facts) {
		g_prefix_error(error, "the fingerprint cannot be checked, since ");
		return false;
	}
	now = fingerprint_of(facts);
	changes = fingerprint_changes(recorded, now, geteuid());
	if (*changes)
		return refuse(
			error,
			"this host has changed since its map was chosen (%s), so the map may be wrong; compare it with 'zebram map detect', then keep it with 'zebram map accept' or replace it with 'zebram pool config --map MAP'",
			changes);
	return true;
}
