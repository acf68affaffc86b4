// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "core/file.h"
#include "core/size.h"
#include "libvirt/blocks.h"
#include "libvirt/memory.h"

/* QEMU allows 8 MiB of flash. The rest is for ACPI tables, small blocks and ROM files. */
#define BASE_BYTES (16 * MIB)
#define ROM_BYTES (512 * KIB)
#define SLOTS_A_BUS 32
/* libvirt's defaults */
#define VGA_BYTES (16 * MIB)
#define QXL_BYTES (64 * MIB)

#define PCI_CONTROLLER "devices/controller[@type='pci']"
#define ONE_ROM_EACH                                                                               \
	"devices/interface | devices/hostdev | " PCI_CONTROLLER "[contains(@model, '-port')]"
#define ONE_BUS_EACH                                                                               \
	"os/type[not(contains(@machine, 'q35'))] | " PCI_CONTROLLER                                \
	"[contains(@model, 'pci-bridge') or @model='pci-expander-bus']"

static unsigned int count(const struct vm *vm, const char *path)
{
	g_autoptr(GPtrArray) found = xml_select(vm->root, path);

	return found->len;
}

/* A BAR's size is a power of two. Only live XML is sure to have the sizes filled in. */
static uint64_t bar_bytes(const xmlNode *model, const char *attribute, uint64_t fallback)
{
	unsigned int kib = xml_get_number(model, attribute);

	if (!kib)
		return fallback;
	return MAX(MIB, KIB << g_bit_storage(kib - 1));
}

static uint64_t video_bytes(xmlNode *model)
{
	if (!xml_find(model, "self::*[@type='qxl']"))
		return bar_bytes(model, "vram", VGA_BYTES);
	return bar_bytes(model, "ram", QXL_BYTES) +
	       MAX(bar_bytes(model, "vram", QXL_BYTES), bar_bytes(model, "vram64", 0));
}

/* We are generous with ROMs, because QEMU exits if it cannot place a hot-plugged one. */
uint64_t blocks_aux_bytes(const struct vm *vm)
{
	g_autoptr(GPtrArray) videos = xml_select(vm->root, "devices/video/model[@type!='none']");
	uint64_t roms = count(vm, ONE_ROM_EACH) + (uint64_t)SLOTS_A_BUS * count(vm, ONE_BUS_EACH);
	uint64_t bytes = BASE_BYTES + roms * ROM_BYTES;

	for (unsigned int i = 0; i < videos->len; i++)
		bytes += video_bytes(videos->pdata[i]);
	return bytes;
}

/* A mediated device is a part of its parent, whose BARs are the most that it can have. */
static char *resource_path(const xmlNode *address)
{
	g_autofree char *uuid = xml_get(address, "uuid");

	if (uuid && g_uuid_string_is_valid(uuid))
		return g_strdup_printf("/sys/bus/mdev/devices/%s/../resource", uuid);
	return g_strdup_printf("/sys/bus/pci/devices/%04x:%02x:%02x.%x/resource",
			       xml_get_number(address, "domain"), xml_get_number(address, "bus"),
			       xml_get_number(address, "slot"),
			       xml_get_number(address, "function"));
}

/* The file has a line for each BAR, which starts with its first and last address. */
static uint64_t device_bytes(const xmlNode *address)
{
	g_autofree char *path = resource_path(address);
	g_autofree char *text = file_read_value(path);
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 0);
	uint64_t first, last, bytes = 0;

	for (char **line = lines; *line; line++)
		if (sscanf(*line, "%" SCNx64 " %" SCNx64, &first, &last) == 2 && last > first)
			bytes += last - first + 1;
	return bytes;
}

uint64_t blocks_foreign_bytes(const struct vm *vm)
{
	g_autoptr(GPtrArray) devices =
		xml_select(vm->root, "devices/*[self::hostdev[@type='pci' or @type='mdev']"
				     " or self::interface[@type='hostdev']]/source/address");
	g_autoptr(GPtrArray) sizes =
		xml_select(vm->root, "devices/shmem[not(starts-with(@name, 'zebram-'))]/size"
				     " | devices/memory[@model!='dimm']/target/size");
	uint64_t total = 0, bytes;

	for (unsigned int i = 0; i < devices->len; i++)
		total += device_bytes(devices->pdata[i]);
	for (unsigned int i = 0; i < sizes->len; i++)
		if (memory_size(sizes->pdata[i], NULL, &bytes, NULL))
			total += bytes;
	return total;
}
