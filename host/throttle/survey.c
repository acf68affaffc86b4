// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/file.h>

#include "core/tasks.h"
#include "throttle/class.h"
#include "throttle/l3.h"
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
