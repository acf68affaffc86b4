// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * zebramfs has no extended attributes, and libvirt passes over a file that it cannot label. A
 * QEMU that SELinux confines would then be denied its RAM, with no word of the cause. A label
 * at mount time would not be enough, since no policy lets the hook mount or use /dev/zebram.
 */
#include "core/file.h"
#include "libvirt/feature.h"
#include "libvirt/selinux.h"

bool selinux_is_enforcing(void)
{
	g_autofree char *enforce = file_read_value("/sys/fs/selinux/enforce");

	return !g_strcmp0(enforce, "1");
}

/* libvirt has put the label into the XML by the time of "start", but not of "prepare". */
static bool selinux_start(const struct vm *vm, GError **error)
{
	if (xml_find(vm->root, "seclabel[@model='selinux']/label") && selinux_is_enforcing())
		return refuse(error, SELINUX_REFUSAL);
	return true;
}

DEFINE_FEATURE(selinux, .wanted = vm_has_rows, .start = selinux_start);
