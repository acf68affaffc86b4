// SPDX-License-Identifier: GPL-2.0-or-later
/* libvirt runs this for every VM, with the live XML on standard input. It must not call libvirt. */
#include <string.h>
#include <sys/stat.h>

#include "core/command.h"
#include "core/file.h"
#include "core/size.h"
#include "libvirt/harden.h"
#include "libvirt/orphans.h"
#include "libvirt/reverts.h"
#include "libvirt/steps/step.h"

/* More than libvirt accepts, so that no other VM meets a limit of ours. */
#define MAX_LIVE_XML (256 * MIB)

/* Started in this order and stopped in reverse. The manifest, which lets QEMU run, stays last. */
static const struct step *const steps[] = {
	&folder_step, &isolate_step, &prefetch_step, &throttle_step, &cover_step,    &domain_step,
	&ram_step,    &guard_step,   &swapd_step,    &gate_step,     &manifest_step,
};

/* Leaves *@vm NULL for a VM that is not hardened. */
static bool load(const char *name, struct vm **vm, GError **error)
{
	g_autoptr(GString) xml = file_read("-", MAX_LIVE_XML, error);
	g_autoptr(vm_t) parsed = NULL;

	if (!xml)
		return false;
	/* Other VMs' XML is not even parsed, so nothing in it can make us fail. */
	if (!strstr(xml->str, "=\"" XML_ZEBRAM_NAMESPACE "\"") &&
	    !strstr(xml->str, "='" XML_ZEBRAM_NAMESPACE "'"))
		return true;
	parsed = vm_parse(xml->str, error);
	if (!parsed || !parsed->metadata)
		return parsed;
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
	if (!*vm)
		return reverts_admit(name, error);
	return harden_verify(*vm, error);
}

static bool has_state(const struct vm_names *names)
{
	return g_file_test(names->folder, G_FILE_TEST_EXISTS);
}

/* Goes on past a failure, but then keeps the first step's folder so that it is tried again. */
static bool stop_steps(const struct vm_names *names, GError **error)
{
	bool clean = true;

	for (size_t i = G_N_ELEMENTS(steps) - 1; i > 0; i--)
		if (steps[i]->stop)
			clean &= steps[i]->stop(names, clean ? error : NULL);
	return clean && steps[0]->stop(names, error);
}

static bool on_release(const char *name, GError **error)
{
	struct vm_names names = vm_names_of(name);

	reverts_watch(name);
	if (!has_state(&names))
		return true;
	orphans_reap_and_lock(stop_steps);
	return stop_steps(&names, error);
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
	orphans_reap_and_lock(stop_steps);
	/* The VM is not running, so whatever is there was left by a crash. */
	if (has_state(&vm->names) && !stop_steps(&vm->names, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		if (!steps[i]->start(vm, error)) {
			stop_steps(&vm->names, NULL);
			return false;
		}
	}
	return true;
}

bool steps_launched(const struct vm *vm, pid_t qemu, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		if (steps[i]->launched && !steps[i]->launched(vm, qemu, error))
			return false;
	return true;
}

static bool on_started(const char *name, GError **error)
{
	g_autoptr(vm_t) vm = NULL;

	if (!load(name, &vm, error))
		return false;
	/* Under the name of a VM that is not hardened, any state is left from an earlier run. */
	if (!vm || !has_state(&vm->names))
		return true;
	orphans_reap_and_lock(stop_steps);
	orphans_watch(&vm->names, name);
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		if (steps[i]->started && !steps[i]->started(&vm->names, error))
			return false;
	return true;
}

/* Any other operation succeeds unread. For "reconnect" that matters: a failure kills the VM. */
static const struct {
	const char *name;
	bool (*run)(const char *name, GError **error);
} operations[] = {
	{ "prepare", on_prepare },
	{ "start", on_start },
	{ "started", on_started },
	{ "release", on_release },
};

static bool cmd_hook(int argc, char **argv, GError **error)
{
	if (!command_options(&argc, &argv, NULL, G_MAXINT, error))
		return false;
	if (argc < 3)
		return bad_input(error,
				 "give a VM and an operation, as libvirt does when it runs this");
	umask(022);
	for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
		if (!strcmp(argv[2], operations[i].name) && !operations[i].run(argv[1], error)) {
			g_prefix_error(error, "VM '%s': ", argv[1]);
			return false;
		}
	}
	return true;
}

DEFINE_COMMAND(cmd_hook, .name = "hook", .arguments = "VM OPERATION [PHASE EXTRA]",
	       .summary = "Serve libvirt's QEMU hook (libvirt runs this)");
