// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram throttle on, off and set: changes to tenants that are running. */
#include <sys/file.h>

#include "cmd/command.h"
#include "core/tasks.h"
#include "libvirt/qemu.h"
#include "libvirt/vm.h"
#include "throttle/class.h"
#include "throttle/l3.h"
#include "throttle/survey.h"
#include "throttle/threat.h"
#include "throttle/throttle.h"

enum position {
	SWITCH_ON,
	SWITCH_OFF,
	SWITCH_KEEP
};

/* Counts the L3s that members were moved to after they were admitted. */
static void follow_pins(const Ledger *ledger, struct tenant *tenant)
{
	for (unsigned int i = 0; i < tenant->members->len; i++) {
		struct member *member = tenant->members->pdata[i];

		survey_add_l3s(ledger, tenant, member, &member->l3s);
	}
}

/* Says what is wrong, so that one tenant's trouble does not keep the rest from their turn. */
static bool update(Ledger *ledger, struct tenant *tenant, enum position position)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *problem = NULL;

	if (position != SWITCH_KEEP)
		tenant->off = position == SWITCH_OFF;
	if (!class_apply(ledger, tenant, &error))
		problem = g_strdup(error->message);
	else if (tenant->off)
		notice("tenant '%s': its limit is off, so it can hammer", tenant->name);
	else
		problem = survey_problem(ledger, tenant);
	if (problem)
		notice("tenant '%s': %s", tenant->name, problem);
	return !problem;
}

/* @name is NULL for every tenant. */
static bool update_all(Ledger *ledger, const char *name, enum position position, GError **error)
{
	unsigned int failed = 0;

	if (name && position != SWITCH_KEEP && !ledger_find(ledger, name))
		return refuse(
			error,
			"tenant '%s': nothing of it is throttled; see 'zebram throttle status'",
			name);
	for (unsigned int i = 0; i < ledger->tenants->len; i++) {
		struct tenant *tenant = ledger->tenants->pdata[i];

		if (name && !g_str_equal(name, tenant->name))
			continue;
		follow_pins(ledger, tenant);
		failed += !update(ledger, tenant, position);
	}
	if (!class_sweep(ledger, error) || !ledger_save(ledger, error))
		return false;
	return !failed || refuse(error, "done as far as it can be, but %u tenant%s can hammer",
				 failed, failed == 1 ? "" : "s");
}

static bool parse(int argc, char **argv, const GOptionEntry *options, const char **tenant,
		  GError **error)
{
	if (!command_options(&argc, &argv, options, 1, error))
		return false;
	*tenant = argc > 1 ? argv[1] : NULL;
	return !*tenant || tenant_name_check(*tenant, error);
}

static bool turn(const char *tenant, enum position position, GError **error)
{
	g_autoptr(Ledger) ledger = ledger_open(LOCK_EX, error);

	return ledger && update_all(ledger, tenant, position, error);
}

static bool admit_vm(struct throttle_request request, const char *vm, GError **error)
{
	struct vm_names names = vm_names_of(vm);

	request.vm = vm;
	request.id = names.domain;
	request.pid = qemu_pid(vm);
	if (!request.pid)
		return bad_input(error, "%s: no running VM has this name; see 'zebram status'", vm);
	return throttle_admit(&request, error);
}

static bool admit_process(struct throttle_request request, const char *text, GError **error)
{
	unsigned int pid = 0;

	if (!threat_count("pid", text, INT_MAX, &pid, error))
		return false;
	if (!task_birth(pid))
		return bad_input(error, "pid: there is no process %u; check the number", pid);
	request.pid = pid;
	return throttle_admit(&request, error);
}

static bool cmd_throttle_on(int argc, char **argv, GError **error)
{
	g_autofree char *vm = NULL, *pid = NULL;
	gboolean best_effort = false;
	const GOptionEntry options[] = {
		{ "vm", 0, 0, G_OPTION_ARG_FILENAME, &vm,
		  "Add this running VM to the tenant, until it stops", "NAME" },
		{ "pid", 0, 0, G_OPTION_ARG_FILENAME, &pid,
		  "Add this process and its descendants to the tenant", "PID" },
		{ "best-effort", 0, 0, G_OPTION_ARG_NONE, &best_effort,
		  "Add it even where the limit is not sufficient", NULL },
		{ 0 },
	};
	struct throttle_request request = { 0 };

	if (!parse(argc, argv, options, &request.tenant, error))
		return false;
	if ((vm && pid) || (best_effort && !vm && !pid))
		return bad_input(error, "give one of --vm and --pid");
	request.best_effort = best_effort;
	if (vm)
		return admit_vm(request, vm, error);
	return pid ? admit_process(request, pid, error) : turn(request.tenant, SWITCH_ON, error);
}

static bool cmd_throttle_off(int argc, char **argv, GError **error)
{
	const char *tenant;

	return parse(argc, argv, NULL, &tenant, error) && turn(tenant, SWITCH_OFF, error);
}

static void advise(const Ledger *ledger, const struct threat *threat)
{
	struct limit_plan plan =
		limit_plan(ledger->resctrl->vendor, threat, l3_count(&ledger->resctrl->l3s));
	g_autofree char *shortfall = limit_shortfall(&plan);
	g_autofree char *limit = limit_describe(&plan);

	if (shortfall)
		notice("NOT sufficient for a tenant that is not pinned: %s", shortfall);
	else
		notice("a tenant that is not pinned gets %s", limit);
}

static bool cmd_throttle_set(int argc, char **argv, GError **error)
{
	g_autoptr(GArray) options = g_array_new(true, true, sizeof(GOptionEntry));
	g_auto(ThreatWords) words = { 0 };
	g_autoptr(Ledger) ledger = NULL;
	gboolean inherit = false;
	const GOptionEntry ours = { "inherit", 0,
				    0,	       G_OPTION_ARG_NONE,
				    &inherit,  "Give TENANT the host's figures again",
				    NULL };
	struct threat threat = { 0 };
	const char *tenant;

	threat_add_options(&words, options);
	g_array_append_val(options, ours);
	if (!parse(argc, argv, (GOptionEntry *)options->data, &tenant, error))
		return false;
	if (inherit ? !tenant || threat_words_any(&words) : !threat_words_any(&words))
		return bad_input(
			error,
			"give --threshold and --aggressors, or --dram, or else --inherit and a tenant");
	if ((inherit || threat_is_known(tenant)) &&
	    !threat_load(inherit ? NULL : tenant, &threat, error))
		return false;
	if (!threat_resolve(&threat, &words, error))
		return false;
	ledger = ledger_open(LOCK_EX, error);
	if (!ledger || !threat_save(tenant, inherit ? NULL : &threat, error))
		return false;
	advise(ledger, &threat);
	return update_all(ledger, tenant, SWITCH_KEEP, error);
}

DEFINE_COMMAND(cmd_throttle_on, .name = "throttle on", .arguments = "[TENANT]",
	       .summary = "Put limits back in force, or throttle a running VM or process");
DEFINE_COMMAND(cmd_throttle_off, .name = "throttle off", .arguments = "[TENANT]",
	       .summary = "Lift the limit of one running tenant, or of all");
DEFINE_COMMAND(
	cmd_throttle_set, .name = "throttle set", .arguments = "[TENANT]",
	.summary = "Describe the DRAM, for the host or one tenant, and apply the new limits");
