// SPDX-License-Identifier: GPL-2.0-or-later
/* The file without which QEMU does not start. It exists only between "start" and "started". */
#include <sys/stat.h>
#include <uapi/zebram.h>
#include <unistd.h>

#include "libvirt/parts/part.h"
#include "libvirt/pci.h"
#include "libvirt/steps/step.h"
#include "pool/manifest.h"

static bool write_file(const char *path, const char *text, GError **error)
{
	g_autoptr(GError) cause = NULL;

	/* In place: a temporary file would be one more thing that a killed hook leaves behind. */
	if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, &cause))
		return refuse(error, "%s; make room in /run", cause->message);
	return true;
}

char *manifest_of(const struct vm *vm, GError **error)
{
	g_autofree char *path = NULL;

	if (!guard_device(vm))
		return manifest_text("", 0);
	path = pci_path(guard_device(vm), error);
	if (!path)
		return NULL;
	return manifest_text(path, guard_bytes(vm));
}

static bool manifest_start(const struct vm *vm, GError **error)
{
	g_autofree char *files = ram_link(&vm->names);
	g_autofree char *served = g_build_filename(files, ZEBRAM_MANIFEST_FILE, NULL);
	g_autofree char *empty = manifest_text("", 0);

	if (vm->settings.policy == VM_POLICY_NONE)
		return write_file(vm->names.manifest, empty, error);
	/* zebramfs lets only a covered QEMU read its copy, so no other gets to run the guest. */
	if (symlink(served, vm->names.manifest))
		return step_failed(vm->names.manifest, "make room in /run", error);
	return true;
}

static bool manifest_stop(const struct vm_names *names, GError **error)
{
	return step_remove(names->manifest, error);
}

/*
 * QEMU has read it. Were it left, and the hook removed while the VM runs, the next start
 * would succeed on ordinary memory. libvirt will want to give the path back to its owner,
 * so a directory, which QEMU cannot load, takes its place.
 */
static bool manifest_started(const struct vm_names *names, GError **error)
{
	return manifest_stop(names, error) &&
	       (!mkdir(names->manifest, 0755) ||
		step_failed(names->manifest, "make room in /run", error));
}

const struct step manifest_step = {
	.start = manifest_start,
	.started = manifest_started,
	.stop = manifest_stop,
};
