// SPDX-License-Identifier: GPL-2.0-or-later
/* The VM's folder under /run. Made first and removed last, it says that cleaning up is due. */
#include "core/file.h"
#include "libvirt/feature.h"

/*
 * The paths in a VM's XML come from the name that it was hardened with. If that has changed,
 * the library in QEMU still finds the VM's own manifest and guard device. It does not know the
 * paths of the other features, and a VM without a domain does not use it.
 */
static bool folder_verify(const struct vm *vm, GError **error)
{
	if (g_str_equal(vm_names_in_xml(vm).key, vm->names.key))
		return true;
	if (vm_has_rows(vm) && !features_need_gate(vm) && !vm->settings.patched_qemu &&
	    vm->settings.swap != VM_SWAP_HOST)
		return true;
	return refuse(error, "it was renamed or cloned after hardening; " VM_HARDEN_AGAIN);
}

static bool folder_start(const struct vm *vm, GError **error)
{
	/* QEMU's user must be able to reach the manifest. */
	if (g_mkdir_with_parents(vm->names.folder, 0755))
		return file_failed(vm->names.folder,
				   "a hardened VM needs the system's libvirt, qemu:///system",
				   error);
	return true;
}

static bool folder_stop(const struct vm_names *names, GError **error)
{
	return file_remove(names->process, error) && file_remove(names->folder, error);
}

DEFINE_FEATURE(folder, .stage = STAGE_FOLDER, .verify = folder_verify, .start = folder_start,
	       .stop = folder_stop);
