// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/file.h>
#include <unistd.h>

#include "core/tasks.h"
#include "throttle/l3.h"
#include "throttle/ledger.h"
#include "throttle/throttle.h"

bool tenant_name_check(const char *name, GError **error)
{
	if (strlen(name) < TENANT_NAME_SIZE &&
	    g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9_.-]*\\z", name, G_REGEX_RAW, 0))
		return true;
	return bad_input(
		error,
		"tenant: '%s' is not a name; start with a letter or digit, and use up to %d of those, '_', '.' and '-'",
		name, TENANT_NAME_SIZE - 1);
}

static char *tenant_name(const struct throttle_request *request)
{
	if (request->tenant)
		return g_strdup(request->tenant);
	if (!request->vm)
		return g_strdup_printf("user-%u", getuid());
	return g_strdup(tenant_name_check(request->vm, NULL) ? request->vm : request->id);
}

static void add_l3s(const Ledger *ledger, const struct throttle_request *request, struct idset *l3s)
{
	struct idset found = {};

	if (request->pid)
		l3_add_reach(&found, request->pid);
	else
		l3_add_cpus(&found, &request->cpus);
	idset_merge(l3s, idset_empty(&found) ? &ledger->resctrl->l3s : &found);
}

static void set_process(struct member *member, pid_t pid)
{
	member->pid = pid;
	member->birth = task_birth(pid);
}

/* Even with --best-effort, a newcomer must not spoil a limit that other members require. */
static bool judge(const Ledger *ledger, const struct tenant *tenant,
		  const struct throttle_request *request, GError **error)
{
	g_autofree char *shortfall = NULL;
	struct limit_plan plan;

	if (!class_plan(ledger, tenant, &plan, error))
		return false;
	shortfall = limit_shortfall(&plan);
	if (shortfall && !request->best_effort)
		return refuse(error,
			      "no limit is sufficient: %s, or accept that with --best-effort",
			      shortfall);
	if (shortfall && tenant_requires(tenant))
		return refuse(error, "its other members require a sufficient limit: %s", shortfall);
	if (tenant->off && !request->best_effort)
		return refuse(error, "its limit is off; run 'zebram throttle on %s'", tenant->name);
	if (shortfall || tenant->off)
		notice("tenant '%s': NOT sufficient: %s", tenant->name,
		       shortfall ?: "its limit is off");
	return true;
}

static bool admit(Ledger *ledger, const char *name, const struct throttle_request *request,
		  GError **error)
{
	struct tenant *tenant, *former;
	struct member *member = request->id ? ledger_find_vm(ledger, request->id, &former) : NULL;

	if (member && !g_str_equal(former->name, name))
		return refuse(error, "the VM belongs to tenant '%s'; restart it to change that",
			      former->name);
	tenant = ledger_add(ledger, name);
	member = tenant_add(tenant, request->id ?: MEMBER_PROCESSES, request->vm);
	member->required |= !request->best_effort;
	add_l3s(ledger, request, &member->l3s);
	if (request->vm && request->pid)
		set_process(member, request->pid);
	if (!judge(ledger, tenant, request, error) || !class_apply(ledger, tenant, error) ||
	    !ledger_save(ledger, error))
		return false;
	/* class_apply() has moved a VM's tasks, but the ledger records no id for a process. */
	if (request->vm)
		return true;
	return class_attach(ledger, tenant, request->pid, error);
}

bool throttle_admit(const struct throttle_request *request, GError **error)
{
	g_autofree char *name = tenant_name(request);
	g_autoptr(Ledger) ledger = NULL;

	if (!tenant_name_check(name, error))
		return false;
	ledger = ledger_open(LOCK_EX, error);
	if (ledger && admit(ledger, name, request, error))
		return true;
	g_prefix_error(error, "tenant '%s': ", name);
	return false;
}

bool throttle_launch(const char *id, pid_t qemu, GError **error)
{
	g_autoptr(Ledger) ledger = NULL;
	struct tenant *tenant;
	struct member *member;

	ledger = ledger_open(LOCK_EX, error);
	if (!ledger)
		return false;
	member = ledger_find_vm(ledger, id, &tenant);
	if (!member)
		return refuse(error, "its class of service is no longer reserved; start it again");
	set_process(member, qemu);
	return class_apply(ledger, tenant, error) && ledger_save(ledger, error);
}

bool throttle_join(const char *id, pid_t pid, GError **error)
{
	g_autoptr(GHashTable) tasks = NULL;
	g_autoptr(Ledger) ledger = NULL;
	g_autofree pid_t *tids = NULL;
	const struct member *member;
	struct tenant *tenant;

	if (!ledger_lists(id))
		return true;
	ledger = ledger_open(LOCK_EX, error);
	if (!ledger)
		return false;
	member = ledger_find_vm(ledger, id, &tenant);
	if (!member)
		return true;
	tasks = tasks_of(pid);
	tids = tasks_list(tasks);
	for (const pid_t *tid = tids; *tid; tid++)
		if (!l3_confine(*tid, &member->l3s, error))
			return false;
	return class_attach(ledger, tenant, pid, error);
}

/*
 * The remaining members of a tenant may span fewer L3s, and so be due a higher limit on each.
 * A failure is harmless here, because it leaves them a limit that is too low.
 */
static void relax(Ledger *ledger)
{
	for (unsigned int i = 0; i < ledger->tenants->len; i++) {
		struct tenant *tenant = ledger->tenants->pdata[i];
		struct idset l3s = tenant_l3s(tenant);

		if (!idset_covers(&l3s, &tenant->placed))
			class_apply(ledger, tenant, NULL);
	}
}

bool throttle_release(const char *id, GError **error)
{
	g_autoptr(Ledger) ledger = NULL;
	struct tenant *tenant;
	struct member *member;

	/* Trouble with resctrl must not reach a VM that is not throttled. */
	if (!ledger_lists(id))
		return true;
	ledger = ledger_open(LOCK_EX, error);
	if (!ledger)
		return false;
	member = ledger_find_vm(ledger, id, &tenant);
	if (member)
		ledger_drop(ledger, tenant, member);
	relax(ledger);
	return class_sweep(ledger, error) && ledger_save(ledger, error);
}
