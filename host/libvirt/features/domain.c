// SPDX-License-Identifier: GPL-2.0-or-later
/* The VM's share of the pool, mounted over the directory in which QEMU will open its RAM. */
#include <libgen.h>
#include <sys/stat.h>

#include "core/file.h"
#include "cover/adopted.h"
#include "flips/handover.h"
#include "libvirt/affinity.h"
#include "libvirt/feature.h"
#include "libvirt/paths.h"

/* domain_create() or domain_rehearse(). */
typedef bool request_handler(const struct domain_request *request, GError **error);

static bool submit(const struct vm *vm, const char *manifest, bool with_preferences,
		   request_handler *handle, GError **error)
{
	g_autoptr(GArray) blocks = memory_blocks(vm, error);
	/* The rules allow so few cells and DIMMs that the features' files fit as well. */
	struct domain_file files[DOMAIN_MAX_FILES];
	struct domain_request request = {
		.name = vm->names.domain,
		.vm = vm->name,
		.policy = vm->settings.policy == VM_POLICY_ZEBRA ? LAYOUT_ZEBRA : LAYOUT_FENCED,
		.guard_rows = vm->settings.guard_rows,
		.fence_rows = vm->settings.fence_rows,
		.files = files,
		.manifest = manifest,
		.inspect = handover_before_create,
	};

	if (!blocks)
		return false;
	for (unsigned int i = 0; i < blocks->len; i++) {
		struct memory_block *block = &g_array_index(blocks, struct memory_block, i);
		struct affinity place;

		if (!affinity_of(vm, block, i, AFFINITY_SYSFS, &place, error))
			return false;
		if (!place.required && !with_preferences)
			place.node = ZEBRAM_ANY_NODE;
		if (vm->adopted) {
			g_free(block->file);
			block->file = g_strdup_printf(ADOPTED_RAM_FILE, i);
		}
		files[request.nr_files++] = (struct domain_file){ block->file, block->bytes,
								  place.node, ZEBRAM_REGION_GUEST };
	}
	features_request(vm, &request);
	return handle(&request, error);
}

/* A start on another NUMA node than the preferred one is better than none. */
static bool request_domain(const struct vm *vm, const char *manifest, request_handler *handle,
			   GError **error)
{
	if (submit(vm, manifest, true, handle, NULL))
		return true;
	return submit(vm, manifest, false, handle, error);
}

bool vm_rehearse_domain(const struct vm *vm, GError **error)
{
	return !vm_has_rows(vm) || request_domain(vm, "", domain_rehearse, error);
}

static bool mount_files(const struct vm *vm, GError **error)
{
	g_autofree char *directory = NULL, *mount_point = NULL;
	struct stat owner;

	if (vm->adopted)
		directory = home_find(vm, error);
	else
		directory = ramdir_find(RAMDIR_QEMU_CONF, xml_get_number(vm->root, "id"), vm->name,
					error);
	if (!directory)
		return false;
	/* libvirt has given the directory to the user that this QEMU will run as. */
	if (stat(directory, &owner))
		return file_failed(directory, "start the VM again", error);
	mount_point = g_build_filename(directory, vm->adopted ? ADOPTED_FOLDER : NULL, NULL);
	/* The path holds the VM's id, which libvirt has forgotten by the time it is released. */
	if (symlink(mount_point, vm->names.files))
		return file_failed(vm->names.files, "make room in /run", error);
	if (vm->adopted && mkdir(mount_point, 0700))
		return file_failed(mount_point, "remove what is there", error);
	return domain_mount(vm->names.domain, mount_point, owner.st_uid, owner.st_gid, error);
}

static bool unmount_files(const struct vm_names *names, GError **error)
{
	g_autofree char *directory = g_file_read_link(names->files, NULL);

	if (!directory)
		return true;
	if (!domain_unmount(directory, error))
		return false;
	/* Our mount has kept libvirt from removing the directory, or the HOME that it is in. */
	if (!rmdir(directory) && g_str_has_suffix(directory, "/" ADOPTED_FOLDER))
		(void)rmdir(dirname(directory));
	return file_remove(names->files, error);
}

static bool domain_start(const struct vm *vm, GError **error)
{
	g_autofree char *manifest = manifest_of(vm, error);

	if (!manifest || !request_domain(vm, manifest, domain_create, error))
		return false;
	return mount_files(vm, error);
}

/* A mount holds no frame, so the rows return to the pool even if it cannot be removed. */
static bool domain_stop(const struct vm_names *names, GError **error)
{
	bool unmounted = unmount_files(names, error);

	handover_before_destroy(names->domain);
	return domain_destroy(names->domain, unmounted ? error : NULL) && unmounted;
}

DEFINE_FEATURE(domain, .stage = STAGE_DOMAIN, .wanted = vm_has_rows, .start = domain_start,
	       .stop = domain_stop);
