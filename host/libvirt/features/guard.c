// SPDX-License-Identifier: GPL-2.0-or-later
/* --swap guest: an ivshmem device, whose BAR shows the guest its guard rows. */
#include <inttypes.h>

#include "core/size.h"
#include "libvirt/feature.h"
#include "libvirt/journal.h"
#include "libvirt/memory.h"
#include "libvirt/paths.h"

#define TITLE "guard device"
#define OUR_DEVICES "devices/shmem[starts-with(@name, 'zebram-')][not(" IS_ANCHOR ")]"

xmlNode *guard_device(const struct vm *vm)
{
	return xml_find(vm->root, OUR_DEVICES);
}

/* The guard memory that the VM was hardened with, which gave its device its size. */
static uint64_t recorded_bytes(const struct vm *vm)
{
	xmlNode *size = vm->metadata ? xml_find(vm->metadata, "zebram:guard") : NULL;
	uint64_t bytes;

	return size && memory_size(size, NULL, &bytes, NULL) ? bytes : 0;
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

	if (!xml_find(vm->root,
		      "self::*[not(maxMemory)]/" VM_METADATA_PATH "/zebram:guard[@follows]"))
		return recorded;
	if (!memory_total(vm, &ram, NULL))
		return recorded;
	return MIN(ram, domain_guard_file_bytes(recorded));
}

bool guard_is_current(const struct vm *vm)
{
	uint64_t ram;

	return !guard_device(vm) || (memory_total(vm, &ram, NULL) && recorded_bytes(vm) == ram);
}

static xmlNode *add_size(xmlNode *parent, const char *name, uint64_t bytes)
{
	g_autofree char *text = g_strdup_printf("%" PRIu64, bytes / MIB);
	xmlNode *size = xml_append(parent, name);

	xml_set(size, "unit", "M");
	xml_set(size, NULL, text);
	return size;
}

static bool guard_add(struct vm *vm, const struct vm *old, GError **error)
{
	xmlNode *address = xml_find(old->root, OUR_DEVICES "/address");
	xmlNode *devices, *device;
	uint64_t safe_bytes;

	/* Every map has as much guard as safe memory, so this size can migrate to any host. */
	if (!memory_total(vm, &safe_bytes, error))
		return false;
	xml_set(add_size(vm->metadata, "guard", safe_bytes), "follows", "memory");

	devices = journal_open(vm->journal, vm->root, "devices", NULL, NULL);
	device = journal_add(vm->journal, devices, "shmem", "name", vm->names.domain);
	xml_set(device, "role", "master"); /* lets the VM be saved and migrated */
	xml_set(xml_append(device, "model"), "type", "ivshmem-plain");
	add_size(device, "size", domain_guard_file_bytes(guard_bytes(vm)));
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
	       memory_size(size, NULL, &bytes, NULL) &&
	       bytes == domain_guard_file_bytes(recorded_bytes(vm));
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
