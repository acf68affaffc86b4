// SPDX-License-Identifier: GPL-2.0-or-later
/* --swap guest: an ivshmem device, whose BAR shows the guest its guard rows. */
#include <inttypes.h>

#include "core/size.h"
#include "libvirt/feature.h"
#include "libvirt/guest.h"
#include "libvirt/journal.h"
#include "libvirt/memory.h"
#include "libvirt/paths.h"
#include "pool/capacity.h"

#define TITLE "guard device"
#define OUR_DEVICES "devices/shmem[starts-with(@name, 'zebram-')][not(" IS_ANCHOR ")]"
#define MORE_BITS "give <cpu> more address bits, as with <maxphysaddr mode='emulate' bits='46'/>"
#define ANEW "run 'zebram harden --undo' and harden it anew"
#define NO_ROOM "the guest has no addresses left for a guard device"

xmlNode *guard_device(const struct vm *vm)
{
	return xml_find(vm->root, OUR_DEVICES);
}

unsigned int guard_percent(const struct vm_settings *settings)
{
	uint64_t guard;

	if (settings->swap_size == VM_SWAP_SIZE_RAM)
		return 100;
	if (settings->swap_size == VM_SWAP_SIZE_PORTABLE)
		return domain_portable_percent(settings->guard_rows);
	guard = capacity_striped_bytes(GIB, settings->guard_rows) - GIB;
	return MIN(100 * guard / GIB, DOMAIN_MAX_SWAP_PERCENT);
}

/*
 * The guest's guard memory in percent of its RAM. It is in the XML because the guest must find
 * the same amount on a host with another map, which adds guard rows if its stripes have too few.
 */
static unsigned int recorded_percent(const struct vm *vm)
{
	xmlNode *record = vm->metadata ? xml_find(vm->metadata, "zebram:guard") : NULL;
	unsigned int percent = record ? xml_get_number(record, "percent") : 0;

	return CLAMP(percent, 100, DOMAIN_MAX_SWAP_PERCENT);
}

/* The RAM that the VM was hardened with. */
static uint64_t recorded_ram(const struct vm *vm)
{
	xmlNode *size = vm->metadata ? xml_find(vm->metadata, "zebram:guard") : NULL;
	uint64_t bytes;

	return size && memory_size(size, NULL, &bytes, NULL) ? bytes : 0;
}

/* The guard memory that goes with that RAM. */
static uint64_t recorded_bytes(const struct vm *vm)
{
	return domain_swap_bytes(recorded_ram(vm), recorded_percent(vm));
}

/* The size that the device was cut down to so that the guest can map it, or 0. */
static uint64_t recorded_limit(const struct vm *vm)
{
	xmlNode *size = xml_find(vm->root, VM_METADATA_PATH "/zebram:guard[@limit]");
	uint64_t bytes;

	return size && memory_size(size, "limit", &bytes, NULL) ? bytes : 0;
}

uint64_t guard_device_bytes(const struct vm *vm)
{
	return domain_guard_file_bytes(MIN(recorded_bytes(vm), recorded_limit(vm) ?: UINT64_MAX));
}

static bool guard_wanted(const struct vm *vm)
{
	return vm->settings.swap == VM_SWAP_GUEST;
}

/*
 * Guard memory follows the VM's size as far as its device has room. The guest must find the same
 * amount after a migration, so it does not where RAM can change while the VM runs, or where the
 * XML was hardened without that promise.
 */
uint64_t guard_bytes(const struct vm *vm)
{
	uint64_t recorded = recorded_bytes(vm), ram;

	if (recorded_limit(vm))
		recorded = MIN(recorded, guard_device_bytes(vm));

	if (!xml_find(vm->root,
		      "self::*[not(maxMemory)]/" VM_METADATA_PATH "/zebram:guard[@follows]"))
		return recorded;
	if (!memory_total(vm, &ram, NULL))
		return recorded;
	return MIN(domain_swap_bytes(ram, recorded_percent(vm)), guard_device_bytes(vm));
}

bool guard_is_current(const struct vm *vm)
{
	uint64_t ram;

	return !guard_device(vm) || (memory_total(vm, &ram, NULL) && recorded_ram(vm) == ram);
}

static xmlNode *add_size(xmlNode *parent, const char *name, uint64_t bytes)
{
	g_autofree char *text = g_strdup_printf("%" PRIu64, bytes / MIB);
	xmlNode *size = xml_append(parent, name);

	xml_set(size, "unit", "M");
	xml_set(size, NULL, text);
	return size;
}

/*
 * The largest device, up to the size for @wanted guard memory, that the guest can map; 0 for none.
 * If the RAM itself is out of reach, we must be wrong about the CPU, and guard_review() says so.
 */
static uint64_t fitting_bytes(const struct vm *vm, uint64_t ram, uint64_t wanted)
{
	uint64_t bar = domain_guard_file_bytes(wanted);

	if (!guest_reaches_ram(vm, ram))
		return bar;
	for (; bar >= domain_guard_file_bytes(0); bar /= 2)
		if (guest_has_room(vm, ram, bar))
			return bar;
	return 0;
}

const char *guard_obstacle(const struct vm *vm)
{
	const char *cause = guest_lacks_driver(vm);
	uint64_t ram;

	if (cause || !memory_total(vm, &ram, NULL))
		return cause;
	if (vm->settings.split)
		ram /= 2;
	return fitting_bytes(vm, ram, ram) ? NULL : NO_ROOM;
}

/* What "all" came to on the host where it was chosen stays, until one of its settings changes. */
static unsigned int choose_percent(const struct vm *vm, const struct vm *old)
{
	if (guard_device(old) && old->settings.swap_size == vm->settings.swap_size &&
	    old->settings.guard_rows == vm->settings.guard_rows)
		return recorded_percent(old);
	return guard_percent(&vm->settings);
}

/* A saved VM cannot take another device, so one that exists changes only with its guard memory. */
static bool record_size(struct vm *vm, const struct vm *old, GError **error)
{
	unsigned int percent = choose_percent(vm, old);
	g_autofree char *percent_text = g_strdup_printf("%u", percent);
	g_autofree char *limit = NULL;
	uint64_t ram, wanted, bar;
	xmlNode *record;

	if (!memory_total(vm, &ram, error))
		return false;
	wanted = domain_swap_bytes(ram, percent);
	if (guard_device(old) && recorded_ram(old) == ram && recorded_percent(old) == percent)
		bar = guard_device_bytes(old);
	else
		bar = fitting_bytes(vm, ram, wanted);
	if (!bar)
		return refuse(error, NO_ROOM "; use --swap none or --swap host, or " MORE_BITS);
	record = add_size(vm->metadata, "guard", ram);
	xml_set(record, "follows", "memory");
	if (percent != 100)
		xml_set(record, "percent", percent_text);
	if (bar < domain_guard_file_bytes(wanted))
		limit = g_strdup_printf("%" PRIu64, bar / MIB);
	xml_set(record, "limit", limit);
	return true;
}

/* The guest learns from ACPI where the manifest is, and that there are BARs above 4 GiB. */
static void add_acpi(struct vm *vm, const struct vm *old)
{
	if (xml_find(vm->root, "features/acpi"))
		return;
	/* An earlier release hardened this VM without ACPI, and it may have been saved since. */
	if (guard_device(old) && !xml_find(old->root, "features/acpi"))
		return;
	journal_add(vm->journal, journal_open(vm->journal, vm->root, "features", NULL, NULL),
		    "acpi", NULL, NULL);
}

void guard_review(const struct vm *vm, GPtrArray *notes)
{
	const char *cause = guest_lacks_driver(vm);
	uint64_t ram = recorded_ram(vm), wanted = recorded_bytes(vm), bar = guard_device_bytes(vm);
	char *note = NULL;

	if (!guard_wanted(vm))
		return;
	if (cause)
		note = g_strdup_printf("%s; use --swap none", cause);
	else if (!xml_find(vm->root, "features/acpi"))
		note = g_strdup("without ACPI the guest cannot find its guard device; " ANEW);
	else if (!guest_reaches_ram(vm, ram))
		note = g_strdup(
			"its RAM and guard device lie beyond the guest's address bits; " MORE_BITS);
	else if (!guest_has_room(vm, ram, bar))
		note = g_strdup_printf(
			"the guest's firmware has no addresses for a guard device of %s; " ANEW,
			human(bar));
	else if (bar < wanted)
		note = g_strdup_printf(
			"the guard device is cut to %s, as the guest's %s has no room for more; to swap to all %s, " MORE_BITS
			", then " ANEW,
			human(bar),
			xml_find(vm->root, GUEST_UEFI) ? "UEFI firmware" : "address space",
			human(wanted));
	else if (vm->settings.guard_rows > 1)
		note = g_strdup_printf("the guest can swap to %s of its guard rows%s",
				       human(wanted),
				       vm->settings.swap_size == VM_SWAP_SIZE_ALL
					       ? ""
					       : "; --swap-size all offers any that are left");
	if (note)
		g_ptr_array_add(notes, note);
}

static bool guard_add(struct vm *vm, const struct vm *old, GError **error)
{
	xmlNode *address = xml_find(old->root, OUR_DEVICES "/address");
	xmlNode *devices, *device;

	if (!record_size(vm, old, error))
		return false;
	add_acpi(vm, old);

	devices = journal_open(vm->journal, vm->root, "devices", NULL, NULL);
	device = journal_add(vm->journal, devices, "shmem", "name", vm->names.domain);
	xml_set(device, "role", "master"); /* lets the VM be saved and migrated */
	xml_set(xml_append(device, "model"), "type", "ivshmem-plain");
	add_size(device, "size", guard_device_bytes(vm));
	if (address)
		xml_insert(device, NULL, xmlDocCopyNode(address, vm->doc, 1));
	return true;
}

static bool is_intact(const struct vm *vm, xmlNode *device)
{
	g_autofree char *name = xml_get(device, "name");
	xmlNode *size = xml_find(device, "self::*[model/@type='ivshmem-plain'][not(server)]/size");
	uint64_t bytes;

	return g_str_equal(name, vm_names_in_xml(vm).domain) && recorded_bytes(vm) && size &&
	       memory_size(size, NULL, &bytes, NULL) && bytes == guard_device_bytes(vm);
}

static bool guard_verify(const struct vm *vm, GError **error)
{
	g_autoptr(GPtrArray) devices = xml_select(vm->root, OUR_DEVICES);

	if (devices->len == 1 && is_intact(vm, devices->pdata[0]))
		return true;
	return feature_mismatch(TITLE, error);
}

static void guard_request(const struct vm *vm, struct domain_request *request)
{
	request->guard_bytes = guard_bytes(vm);
	request->bar_bytes = guard_device_bytes(vm);
}

static bool guard_start(const struct vm *vm, GError **error)
{
	return shmem_bind(&vm->names, DOMAIN_GUARD_FILE, vm->names.domain, error);
}

static bool guard_stop(const struct vm_names *names, GError **error)
{
	return shmem_unbind(names->domain, error);
}

DEFINE_FEATURE(guard, .stage = STAGE_DEVICES, .wanted = guard_wanted,
	       .ours = OUR_DEVICES " | " VM_METADATA_PATH "/zebram:guard", .title = TITLE,
	       .if_taken = "<shmem> names that start with 'zebram-' are ours; rename or remove it",
	       .add = guard_add, .verify = guard_verify, .request = guard_request,
	       .start = guard_start, .stop = guard_stop);
