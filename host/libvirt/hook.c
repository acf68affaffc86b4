// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/file.h"
#include "core/size.h"
#include "libvirt/adopt.h"
#include "libvirt/feature.h"
#include "libvirt/harden.h"
#include "libvirt/hook.h"
#include "libvirt/qemu.h"
#include "libvirt/reverts.h"

/* More than libvirt accepts, so that no other VM meets a limit of ours. */
#define MAX_LIVE_XML (256 * MIB)
#define HOOK_LOCK "/run/zebram/hook.lock"

/* Whether the text may have our metadata. Other XML is parsed only if the host's policy needs it. */
static bool mentions_us(const char *xml)
{
	return strstr(xml, "=\"" XML_ZEBRAM_NAMESPACE "\"") ||
	       strstr(xml, "='" XML_ZEBRAM_NAMESPACE "'");
}

/* Leaves *@vm NULL for a VM that is not hardened, if the host allows those. */
static bool load(const char *name, struct vm **vm, GError **error)
{
	g_autoptr(GString) xml = file_read("-", MAX_LIVE_XML, error);
	struct unhardened_policy policy;
	g_autoptr(vm_t) parsed = NULL;

	if (!xml)
		return false;
	if (mentions_us(xml->str)) {
		parsed = vm_parse(xml->str, error);
		if (!parsed)
			return false;
	}
	if (!parsed || !parsed->metadata) {
		if (!config_read_unhardened(&policy, error))
			return false;
		if (policy.action == UNHARDENED_ALLOW)
			return true;
		if (policy.action == UNHARDENED_REFUSE)
			return refuse(
				error,
				"it is not hardened, and " CONFIG_PATH
				" says 'unhardened = refuse'; pass its XML through 'zebram harden'");
		if (!parsed)
			parsed = vm_parse(xml->str, error);
		if (!parsed)
			return false;
		vm_adopt(parsed, &policy);
	}
	if (strcmp(parsed->name, name) != 0)
		return bad_input(error, "the XML is that of '%s'; give this VM's own",
				 parsed->name);
	*vm = g_steal_pointer(&parsed);
	return true;
}

/* As load(), for a VM that is about to start. */
static bool admit(const char *name, struct vm **vm, GError **error)
{
	if (!load(name, vm, error))
		return false;
	if ((!*vm || (*vm)->adopted) && !reverts_admit(name, error))
		return false;
	return !*vm || harden_verify(*vm, error);
}

static bool has_state(const struct vm_names *names)
{
	return g_file_test(names->folder, G_FILE_TEST_EXISTS);
}

/* Notes which process runs the VM, so that its end shows even if "release" never runs. */
static void watch_process(const struct vm *vm)
{
	pid_t qemu = qemu_pid(vm->name);
	g_autofree char *process = g_strdup_printf("/proc/%d", qemu);

	/* Without the link, cleaning up merely waits for this VM's next start. */
	if (qemu && symlink(process, vm->names.process))
		notice("%s: %s", vm->names.process, g_strerror(errno));
}

/*
 * libvirt calls "release" only once, so a hook that is killed leaves an orphan. A start makes
 * the manifest last, and a release removes it first. So while no hook is at work, a VM's folder
 * without one is an orphan, as is one whose QEMU has gone.
 */
static bool is_orphan(const struct vm_names *names)
{
	if (!g_file_test(names->manifest, G_FILE_TEST_EXISTS))
		return true;
	return g_file_test(names->process, G_FILE_TEST_IS_SYMLINK) &&
	       !g_file_test(names->process, G_FILE_TEST_EXISTS);
}

/*
 * Cleans up after orphans, unless another hook is at work. A hook calls this before it changes
 * anything. It then holds HOOK_LOCK shared until it exits, so no other takes its VM for one.
 */
static void reap_orphans_and_lock(void)
{
	g_autoptr(GDir) folders = NULL;
	const char *key;
	int lock;

	/* The folder's feature reports why nothing can be made there. */
	lock = lock_file_open(HOOK_LOCK);
	if (lock < 0)
		return;
	if (!flock(lock, LOCK_EX | LOCK_NB))
		folders = g_dir_open(VM_FOLDERS, 0, NULL);
	while (folders && (key = g_dir_read_name(folders))) {
		struct vm_names names = vm_names_of_key(key);

		/* Another VM's trouble must not fail this one's operation. */
		if (is_orphan(&names))
			features_stop(&names, NULL);
	}
	flock(lock, LOCK_SH);
}

static bool on_release(const char *name, GError **error)
{
	struct vm_names names = vm_names_of(name);

	reverts_watch(name);
	if (!has_state(&names))
		return true;
	reap_orphans_and_lock();
	return features_stop(&names, error);
}

/* Refuses before libvirt has set anything up. */
static bool on_prepare(const char *name, GError **error)
{
	g_autoptr(vm_t) vm = NULL;

	return admit(name, &vm, error);
}

static bool on_start(const char *name, GError **error)
{
	g_autoptr(vm_t) vm = NULL;

	if (!admit(name, &vm, error))
		return false;
	if (!vm)
		return true;
	reverts_watch(name);
	reap_orphans_and_lock();
	/* The VM is not running, so whatever is there was left by a crash. */
	if (has_state(&vm->names) && !features_stop(&vm->names, error))
		return false;
	if (features_start(vm, error))
		return true;
	features_stop(&vm->names, NULL);
	return false;
}

static bool on_started(const char *name, GError **error)
{
	g_autoptr(vm_t) vm = NULL;

	if (!load(name, &vm, error))
		return false;
	/* Under the name of a VM that is not hardened, any state is left from an earlier run. */
	if (!vm || !has_state(&vm->names))
		return true;
	reap_orphans_and_lock();
	watch_process(vm);
	return features_started(vm, error);
}

bool hook_serve(const char *name, const char *operation, GError **error)
{
	umask(022);
	if (!strcmp(operation, "prepare"))
		return on_prepare(name, error);
	if (!strcmp(operation, "start"))
		return on_start(name, error);
	if (!strcmp(operation, "started"))
		return on_started(name, error);
	if (!strcmp(operation, "release"))
		return on_release(name, error);
	/* Any other succeeds unread. For "reconnect" that matters: a failure kills the VM. */
	return true;
}
