// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "core/size.h"
#include "libvirt/guest.h"
#include "libvirt/memory.h"

#define ARGUMENT "qemu:commandline/qemu:arg"
#define Q35 "os/type[contains(@machine, 'q35')]"
#define NAMED_SYSTEM "metadata/*[local-name()='libosinfo']/*[local-name()='os']"
#define OTHER_SHMEM "devices/shmem[not(starts-with(@name, 'zebram-'))]"

/* Linux guests set vendor_id too, to hide the hypervisor from a graphics driver. */
#define SIGNS_OF_WINDOWS                                                                           \
	"features/hyperv[@mode='passthrough' or *[not(self::vendor_id)]/@state='on']"              \
	" | clock/timer[@name='hypervclock'][@present='yes']"                                      \
	" | devices/shmem[@name='looking-glass']"                                                  \
	" | devices/disk/source[contains(@file, 'virtio-win')]"                                    \
	" | " ARGUMENT "[contains(@value, 'hv_relaxed') or contains(@value, 'hv-relaxed')]"

#define HOST_CPU "cpu[@mode='host-passthrough']"
#define HOST_BITS                                                                                  \
	HOST_CPU " | cpu/maxphysaddr[@mode='passthrough']"                                         \
		 " | " ARGUMENT "[contains(@value, 'host-phys-bits=on')]"
#define GIGABYTE_PAGES                                                                             \
	"cpu[@mode='host-passthrough' or @mode='host-model' or @mode='maximum'"                    \
	" or contains(model, 'Server') or contains(model, 'EPYC')"                                 \
	" or feature[@name='pdpe1gb'][not(@policy='disable' or @policy='forbid')]]"

#define QEMU_DEFAULT_BITS 40
#define MOST_BITS 52
/* Intel's desktops have the fewest bits of today's hosts, and too little RAM for larger VMs. */
#define DESKTOP_BITS 39
#define DESKTOP_RAM (64 * GIB)
#define SERVER_BITS 43

#define OVMF_WINDOW (32 * GIB)
#define OVMF_MOST_BITS 46
/* What we leave for the BARs of emulated devices, and for the windows of empty ports. */
#define SMALL_BARS GIB

bool guest_is_windows(const struct vm *vm)
{
	if (xml_find(vm->root, NAMED_SYSTEM "[contains(@id, '//microsoft.com/')]"))
		return true;
	/* virt-install names "generic" and "unknown" systems under libosinfo.org. */
	if (xml_find(vm->root, NAMED_SYSTEM "[not(contains(@id, '//libosinfo.org/unknown'))]"
					    "[not(contains(@id, 'generic'))]"))
		return false;
	return xml_find(vm->root, SIGNS_OF_WINDOWS);
}

const char *guest_lacks_driver(const struct vm *vm)
{
	if (guest_is_windows(vm))
		return "Windows has no driver that swaps to the guard device, and its ivshmem driver and Looking Glass may take that device for theirs";
	if (xml_find(vm->root, "os/type[@arch='i686']"))
		return "a 32-bit guest cannot map the guard device";
	if (xml_find(vm->root, "self::*[" MACHINE_WITHOUT_TABLES "]"))
		return "on a machine type before 1.7 the guest cannot find the guard device";
	return NULL;
}

static uint64_t align_up(uint64_t value, uint64_t step)
{
	return (value + step - 1) / step * step;
}

/* The decimal number after @key in the first of QEMU's arguments that @path selects, or 0. */
static uint64_t argument_number(const struct vm *vm, const char *path, const char *key)
{
	g_autofree char *value = xml_get(xml_find(vm->root, path), "value");
	const char *at = value ? strstr(value, key) : NULL;

	if (!at)
		return 0;
	return MIN(g_ascii_strtoull(at + strlen(key), NULL, 10), UINT32_MAX);
}

/* The XML must serve on any host, so where the host decides we assume the least that it has. */
static unsigned int address_bits(const struct vm *vm, uint64_t ram)
{
	xmlNode *element = xml_find(vm->root, "cpu/maxphysaddr");
	unsigned int bits = xml_get_number(element, "bits");
	unsigned int limit = xml_get_number(element, "limit");

	if (!bits)
		bits = argument_number(vm, ARGUMENT "[contains(@value, ',phys-bits=')]",
				       ",phys-bits=");
	if (!bits && xml_find(vm->root, HOST_BITS))
		bits = ram <= DESKTOP_RAM ? DESKTOP_BITS : SERVER_BITS;
	if (!bits)
		bits = QEMU_DEFAULT_BITS;
	if (limit)
		bits = MIN(bits, limit);
	return MIN(bits, MOST_BITS);
}

/* The first address above RAM, the hole below 4 GiB, and the space that QEMU keeps for DIMMs. */
static uint64_t end_of_ram(const struct vm *vm, uint64_t ram)
{
	xmlNode *most = xml_find(vm->root, "maxMemory");
	uint64_t hole = xml_find(vm->root, Q35) ? 2 * GIB : GIB;
	uint64_t end = align_up(MAX(4 * GIB, ram + hole), GIB), bytes;

	if (most && memory_size(most, NULL, &bytes, NULL) && bytes > ram)
		end += bytes - ram + xml_get_number(most, "slots") * GIB;
	return end;
}

bool guest_reaches_ram(const struct vm *vm, uint64_t ram)
{
	unsigned int bits = address_bits(vm, ram);

	/* With 32 bits there is nothing above 4 GiB, and QEMU does not ask for it. */
	return bits <= 32 || end_of_ram(vm, ram) <= UINT64_C(1) << bits;
}

/* The addresses that our BAR and all others that we know of take together. */
static uint64_t span_of_bars(const struct vm *vm, uint64_t bar)
{
	g_autoptr(GPtrArray) sizes = xml_select(vm->root, OTHER_SHMEM "/size");
	uint64_t span = bar, bytes;

	for (unsigned int i = 0; i < sizes->len && span < UINT64_C(1) << MOST_BITS; i++)
		if (memory_size(sizes->pdata[i], NULL, &bytes, NULL))
			span += bytes;
	/* On a Q35 they share a bridge, whose window is a multiple of the largest BAR. */
	if (xml_find(vm->root, Q35))
		span = align_up(span, bar);
	return span + SMALL_BARS;
}

/*
 * OVMF puts all 64-bit BARs into one aligned window. Where it trusts the CPU's address bits, that
 * is the top eighth of the address space. It does not trust QEMU's default.
 */
static bool fits_ovmf(const struct vm *vm, uint64_t end, unsigned int bits, uint64_t span)
{
	uint64_t window = MIB * argument_number(vm, ARGUMENT "[contains(@value, 'X-PciMmio64Mb')]",
						"string=");
	bool trusted =
		bits > QEMU_DEFAULT_BITS || (bits == DESKTOP_BITS && xml_find(vm->root, HOST_BITS));
	uint64_t space = UINT64_C(1) << bits, start;

	if (!window)
		window = OVMF_WINDOW;
	start = align_up(end, UINT64_C(1) << (g_bit_storage(window) - 1));
	if (trusted) {
		bits = MIN(bits,
			   xml_find(vm->root, GIGABYTE_PAGES) ? OVMF_MOST_BITS : QEMU_DEFAULT_BITS);
		space = UINT64_C(1) << bits;
		if (window < space / 8 && start + space / 8 < space)
			return span <= space / 8;
	}
	return span <= window && start + span <= space;
}

bool guest_has_room(const struct vm *vm, uint64_t ram, uint64_t bar)
{
	uint64_t end = end_of_ram(vm, ram), span = span_of_bars(vm, bar);
	unsigned int bits = address_bits(vm, ram);

	if (xml_find(vm->root, GUEST_UEFI))
		return fits_ovmf(vm, end, bits, span);
	/* SeaBIOS puts the BARs that cannot be prefetched first, and then aligns the others. */
	return align_up(end + SMALL_BARS, bar) + span <= UINT64_C(1) << bits;
}
