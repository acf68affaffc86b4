// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A start makes the manifest last, and a release removes it first. So while no hook is at
 * work, a VM's folder without one is an orphan, as is one whose QEMU has gone. Hooks at work
 * share a lock on HOOK_LOCK.
 */
#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#include "audit/qemu.h"
#include "core/lock.h"
#include "libvirt/orphans.h"

#define HOOK_LOCK "/run/zebram/hook.lock"

void orphans_watch(const struct vm_names *names, const char *name)
{
	pid_t qemu = qemu_pid(name);
	g_autofree char *process = g_strdup_printf("/proc/%d", qemu);

	/* Without the link, cleaning up merely waits for this VM's next start. */
	if (qemu && symlink(process, names->process))
		g_printerr("%s: %s\n", names->process, g_strerror(errno));
}

static bool is_orphan(const struct vm_names *names)
{
	return !g_file_test(names->manifest, G_FILE_TEST_EXISTS) ||
	       (g_file_test(names->process, G_FILE_TEST_IS_SYMLINK) &&
		!g_file_test(names->process, G_FILE_TEST_EXISTS));
}

void orphans_reap_and_lock(bool (*stop)(const struct vm_names *names, GError **error))
{
	g_autoptr(GDir) folders = NULL;
	const char *key;
	int lock;

	/* The first step reports why nothing can be made there. */
	lock = lock_file_open(HOOK_LOCK);
	if (lock < 0)
		return;
	if (!flock(lock, LOCK_EX | LOCK_NB))
		folders = g_dir_open(VM_FOLDERS, 0, NULL);
	while (folders && (key = g_dir_read_name(folders))) {
		struct vm_names names = vm_names_of_key(key);

		/* Another VM's trouble must not fail this one's operation. */
		if (is_orphan(&names))
			stop(&names, NULL);
	}
	flock(lock, LOCK_SH);
}
