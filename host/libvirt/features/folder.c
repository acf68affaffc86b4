// SPDX-License-Identifier: GPL-2.0-or-later
/* The VM's folder under /run. Made first and removed last, it says that cleaning up is due. */
#include "core/file.h"
#include "libvirt/feature.h"

/* The folder is named after the VM. We say so before each feature finds its own path wrong. */
static bool folder_verify(const struct vm *vm, GError **error)
{
	xmlNode *entry = xml_find(vm->root, "sysinfo/entry[@name='" MANIFEST_FW_CFG_NAME "']");
	g_autofree char *file = xml_get(entry, "file");

	if (file && !g_str_has_prefix(file, vm->names.folder))
		return refuse(error, "it was renamed or cloned after hardening; " VM_HARDEN_AGAIN);
	return true;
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
