// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The library in QEMU places its RAM blocks, and zebramfs keeps a QEMU without it from
 * running. This step gives a better message beforehand, and checks the result afterwards.
 */
#include <string.h>
#include <sys/stat.h>

#include "audit/qemu.h"
#include "core/size.h"
#include "libvirt/steps/step.h"

static bool cover_start(const struct vm *vm, GError **error)
{
	/* The hook's script copies this, because the loader may take it from our environment. */
	const char *preload = g_getenv("ZEBRAM_LIBVIRT_PRELOAD");

	if (vm->settings.policy == VM_POLICY_NONE || !preload)
		return true;
	if (xml_find(vm->root, "qemu:commandline/qemu:env[@name='LD_PRELOAD']"))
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

static bool cover_started(const struct vm_names *names, GError **error)
{
	g_autofree char *link = ram_link(names);
	g_autoptr(Snapshot) snapshot = NULL;
	const struct domain *domain;
	struct stat files;
	pid_t qemu;

	/* A VM with --policy none has no domain, and so no link. */
	if (!g_file_test(link, G_FILE_TEST_IS_SYMLINK))
		return true;
	snapshot = snapshot_take(error);
	if (!snapshot)
		return false;
	domain = snapshot_find(snapshot, names->domain);
	if (!domain || stat(link, &files))
		return refuse(error, "its domain was destroyed while it started; start it again");
	qemu = qemu_pid(domain->label.vm);
	return check_mappings(domain, qemu, files.st_dev, error);
}

const struct step cover_step = { .start = cover_start, .started = cover_started };
