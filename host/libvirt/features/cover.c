// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The memory that a guest reaches besides its RAM. We ask for rows for QEMU's other RAM blocks,
 * which the library in cover/ then places, and for table pages enough for any device's memory.
 * zebramfs keeps a QEMU without the library from running. We give a better message beforehand,
 * and check the result afterwards.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/file.h"
#include "core/size.h"
#include "libvirt/feature.h"
#include "libvirt/memory.h"
#include "libvirt/qemu.h"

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
static uint64_t aux_bytes(const struct vm *vm)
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

/* The BARs of assigned devices, and uncovered memory. They take no rows, but KVM maps them. */
static uint64_t foreign_bytes(const struct vm *vm)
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

static void cover_request(const struct vm *vm, struct domain_request *request)
{
	uint64_t bytes = domain_aux_bytes(domain_request_ram_bytes(request), aux_bytes(vm));

	domain_request_add(request, ZEBRAM_AUX_FILE, bytes, ZEBRAM_REGION_AUX);
	request->allow_uncovered = vm->settings.allow_uncovered;
	request->foreign_bytes = foreign_bytes(vm);
	request->table_factor = vm->settings.table_factor;
}

static bool cover_start(const struct vm *vm, GError **error)
{
	/* The hook's script copies this, because the loader may take it from our environment. */
	const char *preload = g_getenv("ZEBRAM_LIBVIRT_PRELOAD");

	if (!preload || xml_find(vm->root, "qemu:commandline/qemu:env[@name='LD_PRELOAD']"))
		return true;
	if (strstr(preload, ZEBRAM_COVER_LIBRARY))
		return true;
	return refuse(error, "libvirt runs without LD_PRELOAD=" ZEBRAM_COVER_LIBRARY
			     "; run 'systemctl daemon-reload && systemctl restart libvirtd'");
}

static bool check_mappings(const struct domain *domain, pid_t qemu, dev_t files, GError **error)
{
	g_autoptr(GPtrArray) mappings = process_mappings(qemu, true, error);
	g_auto(GStrv) arguments = process_arguments(qemu);
	uint64_t ram_bytes = 0;

	if (!mappings)
		return false;
	for (unsigned int i = 0; i < mappings->len; i++) {
		const struct mapping *block = mappings->pdata[i];

		if (block->device == files) {
			if (!g_str_has_suffix(block->path, ZEBRAM_AUX_FILE))
				ram_bytes += block->bytes;
		} else if (mapping_is_guests_dram(block) && !domain->allow_uncovered) {
			return refuse(
				error,
				"a RAM block of %s (%s) is in ordinary rows; remove its device, or harden the VM with --allow-uncovered",
				human(block->bytes), *block->path ? block->path : "anonymous");
		}
	}
	if (!ram_bytes || ram_bytes < qemu_ram_bytes(arguments))
		return refuse(error, "QEMU has not mapped its domain; check its <emulator>");
	return true;
}

static bool cover_started(const struct vm *vm, GError **error)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(error);
	const struct domain *domain;
	struct stat files;

	if (!snapshot)
		return false;
	domain = snapshot_find(snapshot, vm->names.domain);
	if (!domain || stat(vm->names.files, &files))
		return refuse(error, "its domain was destroyed while it started; start it again");
	return check_mappings(domain, qemu_pid(vm->name), files.st_dev, error);
}

DEFINE_FEATURE(cover, .wanted = vm_has_rows, .request = cover_request, .start = cover_start,
	       .started = cover_started);
