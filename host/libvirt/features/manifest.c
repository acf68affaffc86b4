// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A fw_cfg entry whose file only the hook creates. It tells the guest about its guard device,
 * and it stops the VM on a host without the hook, where QEMU would run it on ordinary files.
 * The file exists only between the hook's "start" and "started".
 */
#include <sys/stat.h>
#include <unistd.h>

#include "core/file.h"
#include "libvirt/feature.h"
#include "libvirt/journal.h"
#include "libvirt/pci.h"

#define OUR_ENTRIES "sysinfo[@type='fwcfg']/entry[@name='" MANIFEST_FW_CFG_NAME "']"

static bool manifest_add(struct vm *vm, const struct vm *old, GError **error)
{
	xmlNode *sysinfo = journal_open(vm->journal, vm->root, "sysinfo", "type", "fwcfg");

	xml_set(journal_add(vm->journal, sysinfo, "entry", "name", MANIFEST_FW_CFG_NAME), "file",
		vm->names.manifest);
	return true;
}

static bool manifest_verify(const struct vm *vm, GError **error)
{
	g_autoptr(GPtrArray) entries = xml_select(vm->root, OUR_ENTRIES);
	g_autofree char *file = xml_get(xml_find(vm->root, OUR_ENTRIES), "file");

	if (vm->adopted)
		return true;
	if (entries->len == 1 && !g_strcmp0(file, vm_names_in_xml(vm).manifest))
		return true;
	return refuse(error,
		      "it needs one fw_cfg entry " MANIFEST_FW_CFG_NAME "; " VM_HARDEN_AGAIN);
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

/*
 * libvirt changes the owner of the path in the XML, and fails if there is nothing. For a renamed
 * VM we make a directory, which can serve no QEMU. It stays, since any clone may be about to start.
 */
static bool provide_former_path(const struct vm *vm, GError **error)
{
	struct vm_names former = vm_names_in_xml(vm);

	if (g_str_equal(former.key, vm->names.key))
		return true;
	if (g_file_test(former.manifest, G_FILE_TEST_EXISTS))
		return true;
	if (g_mkdir_with_parents(former.manifest, 0755))
		return file_failed(former.manifest, "make room in /run", error);
	return true;
}

static bool manifest_start(const struct vm *vm, GError **error)
{
	g_autofree char *served = g_build_filename(vm->names.files, ZEBRAM_MANIFEST_FILE, NULL);
	g_autofree char *empty = manifest_text("", 0);

	/* In place: a temporary file would be one more thing that a killed hook leaves behind. */
	if (!vm_has_rows(vm) || vm->adopted)
		return g_file_set_contents_full(vm->names.manifest, empty, -1,
						G_FILE_SET_CONTENTS_NONE, 0644, error);
	/* zebramfs lets only a covered QEMU read its copy, so no other gets to run the guest. */
	if (symlink(served, vm->names.manifest))
		return file_failed(vm->names.manifest, "make room in /run", error);
	return provide_former_path(vm, error);
}

static bool manifest_stop(const struct vm_names *names, GError **error)
{
	return file_remove(names->manifest, error);
}

/*
 * QEMU has read it. Were it left, and the hook removed while the VM runs, the next start
 * would succeed on ordinary memory. libvirt will want to give the path back to its owner,
 * so a directory, which QEMU cannot load, takes its place.
 */
static bool manifest_started(const struct vm *vm, GError **error)
{
	if (!manifest_stop(&vm->names, error))
		return false;
	if (mkdir(vm->names.manifest, 0755))
		return file_failed(vm->names.manifest, "make room in /run", error);
	return true;
}

DEFINE_FEATURE(manifest, .stage = STAGE_MANIFEST, .ours = OUR_ENTRIES,
	       .if_taken = "the fw_cfg name " MANIFEST_FW_CFG_NAME " is ours; remove the entry",
	       .add = manifest_add, .verify = manifest_verify, .start = manifest_start,
	       .started = manifest_started, .stop = manifest_stop);
