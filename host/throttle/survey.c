// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/file.h>

#include "core/tasks.h"
#include "throttle/l3.h"
#include "throttle/ledger.h"
#include "throttle/survey.h"

bool survey_open(Ledger **ledger, GError **error)
{
	if (!ledger_exists())
		return true;
	if (!resctrl_is_mounted())
		return refuse(
			error, RESCTRL_ROOT
			": unmounted, which has lifted every limit; run 'zebram throttle on'");
	*ledger = ledger_open(LOCK_SH, error);
	return *ledger;
}

void survey_add_l3s(const Ledger *ledger, const struct tenant *tenant, const struct member *member,
		    struct idset *l3s)
{
	g_autoptr(GHashTable) tasks = member_tasks(ledger, tenant, member);
	g_autofree pid_t *tids = tasks_list(tasks);

	for (const pid_t *tid = tids; *tid; tid++)
		l3_add_task(l3s, *tid);
}

static bool limit_holds(const Ledger *ledger, const struct tenant *tenant, unsigned int value)
{
	g_autoptr(GArray) limits = resctrl_limits(ledger->resctrl, tenant->group);
	struct idset own = tenant_l3s(tenant);

	for (unsigned int i = 0; i < limits->len; i++) {
		const struct resctrl_limit *limit = &g_array_index(limits, struct resctrl_limit, i);

		if (idset_has(&own, limit->l3) && limit->value > value)
			return false;
	}
	return limits->len;
}

static bool is_inside(const Ledger *ledger, const struct tenant *tenant, pid_t pid)
{
	g_autoptr(GHashTable) tasks = tasks_of(pid);
	g_autoptr(GHashTable) inside = resctrl_tasks(ledger->resctrl, tenant->group);
	g_autofree pid_t *tids = tasks_list(tasks);

	for (const pid_t *tid = tids; *tid; tid++)
		if (!tasks_have(inside, *tid) && task_birth(*tid))
			return false;
	return true;
}

static const char *member_problem(const Ledger *ledger, const struct tenant *tenant,
				  const struct member *member)
{
	struct idset own = tenant_l3s(tenant), reach = {};

	if (member->pid && !is_inside(ledger, tenant, member->pid))
		return "has threads outside the class";
	survey_add_l3s(ledger, tenant, member, &reach);
	return idset_covers(&own, &reach) ? NULL : "can run under L3 caches that were not counted";
}

char *survey_problem(const Ledger *ledger, const struct tenant *tenant)
{
	g_autoptr(GError) error = NULL;
	struct limit_plan plan;

	if (tenant->off)
		return g_strdup("its limit is off; run 'zebram throttle on'");
	if (!class_plan(ledger, tenant, &plan, &error))
		return g_strdup(error->message);
	if (!plan.sufficient)
		return limit_shortfall(&plan);
	if (!limit_holds(ledger, tenant, plan.limit))
		return g_strdup(
			"its class has a higher limit than it is due; run 'zebram throttle on'");
	for (unsigned int i = 0; i < tenant->members->len; i++) {
		const struct member *member = tenant->members->pdata[i];
		const char *problem = member_problem(ledger, tenant, member);

		if (problem)
			return g_strdup_printf("%s %s; run 'zebram throttle on'",
					       member->vm ?: "a task", problem);
	}
	return NULL;
}

static void verdict_free(void *data)
{
	struct verdict *verdict = data;

	g_ptr_array_unref(verdict->vms);
	g_free(verdict->problem);
	g_free(verdict->tenant);
	g_free(verdict);
}

static void add_tenant(Verdicts *verdicts, const Ledger *ledger, const struct tenant *tenant,
		       const char *vm)
{
	g_autoptr(GPtrArray) vms = g_ptr_array_new_with_free_func(g_free);
	struct verdict *verdict;

	for (unsigned int i = 0; i < tenant->members->len; i++) {
		const struct member *member = tenant->members->pdata[i];

		if (member->vm)
			g_ptr_array_add(vms, g_strdup(member->vm));
	}
	if (vm && !g_ptr_array_find_with_equal_func(vms, vm, g_str_equal, NULL))
		return;
	verdict = g_new(struct verdict, 1);
	*verdict = (struct verdict){
		.tenant = g_strdup(tenant->name),
		.problem = survey_problem(ledger, tenant),
		.required = tenant_requires(tenant),
		.vms = g_steal_pointer(&vms),
	};
	g_ptr_array_add(verdicts->tenants, verdict);
}

Verdicts *verdicts_take(const char *vm)
{
	Verdicts *verdicts = g_new0(Verdicts, 1);
	g_autoptr(GError) error = NULL;
	g_autoptr(Ledger) ledger = NULL;

	verdicts->tenants = g_ptr_array_new_with_free_func(verdict_free);
	if (!survey_open(&ledger, &error))
		verdicts->problem = g_strdup(error->message);
	for (unsigned int i = 0; ledger && i < ledger->tenants->len; i++)
		add_tenant(verdicts, ledger, ledger->tenants->pdata[i], vm);
	return verdicts;
}

void verdicts_free(Verdicts *verdicts)
{
	g_ptr_array_unref(verdicts->tenants);
	g_free(verdicts->problem);
	g_free(verdicts);
}
