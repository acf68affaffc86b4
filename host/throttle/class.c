// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/tasks.h"
#include "throttle/l3.h"
#include "throttle/ledger.h"
#include "throttle/plan.h"

/* Groups with other names are never written to or removed. */
#define GROUP_PREFIX "zebram-"
/* Tasks that multiply faster than we can move them are refused rather than chased for ever. */
#define MAX_PASSES 100

bool class_plan(const Ledger *ledger, const struct tenant *tenant, struct limit_plan *plan,
		GError **error)
{
	struct idset l3s = tenant_l3s(tenant);
	struct threat threat;

	if (!threat_load(tenant->name, &threat, error))
		return false;
	*plan = limit_plan(ledger->resctrl->vendor, &threat, l3_count(&l3s));
	return true;
}

/* The L3s on which tenants other than @but, which may be NULL, use @group. */
static struct idset taken(const Ledger *ledger, const char *group, const struct tenant *but)
{
	struct idset l3s = {};

	for (unsigned int i = 0; i < ledger->tenants->len; i++) {
		const struct tenant *tenant = ledger->tenants->pdata[i];
		struct idset own = tenant_l3s(tenant);

		if (tenant != but && !g_strcmp0(tenant->group, group))
			idset_merge(&l3s, &own);
	}
	return l3s;
}

static bool is_unused(const Ledger *ledger, const char *group)
{
	struct idset l3s = taken(ledger, group, NULL);

	return idset_empty(&l3s);
}

static bool fits(const Ledger *ledger, const struct tenant *tenant, const char *group)
{
	struct idset own = tenant_l3s(tenant), others = taken(ledger, group, tenant);

	return group && !idset_overlap(&own, &others);
}

/* Classes are few, so one is shared whenever it can be. */
static char *choose_group(const Ledger *ledger, const struct tenant *tenant)
{
	if (fits(ledger, tenant, tenant->group))
		return g_strdup(tenant->group);
	for (unsigned int i = 0; i < ledger->tenants->len; i++) {
		const struct tenant *other = ledger->tenants->pdata[i];

		if (fits(ledger, tenant, other->group))
			return g_strdup(other->group);
	}
	for (unsigned int number = 1;; number++) {
		g_autofree char *group = g_strdup_printf(GROUP_PREFIX "%u", number);

		if (is_unused(ledger, group) && !resctrl_has(ledger->resctrl, group))
			return g_steal_pointer(&group);
	}
}

/*
 * A tenant that is off gets what the default class has. L3s that no tenant of
 * the group uses get the lowest limit, in case a task strays there.
 */
static bool write_limits(const Ledger *ledger, const struct tenant *tenant, const char *group,
			 unsigned int value, GError **error)
{
	struct idset own = tenant_l3s(tenant), others = taken(ledger, group, tenant);
	g_autoptr(GArray) limits = resctrl_limits(ledger->resctrl, "");

	for (unsigned int i = limits->len; i--;) {
		struct resctrl_limit *limit = &g_array_index(limits, struct resctrl_limit, i);

		if (idset_has(&others, limit->l3))
			g_array_remove_index(limits, i);
		else if (!idset_has(&own, limit->l3))
			limit->value = limit_lowest(ledger->resctrl->vendor);
		else if (!tenant->off)
			limit->value = value;
	}
	return resctrl_set_limits(ledger->resctrl, group, limits, error);
}

/*
 * Moves the tasks of @pid to @group or, for 0, those that @tenant has in its present
 * one. A task may spawn another before it is moved, so this ends with a pass that finds none.
 */
static bool gather(const Ledger *ledger, const struct tenant *tenant, pid_t pid, const char *group,
		   GError **error)
{
	for (unsigned int pass = 0; pass < MAX_PASSES; pass++) {
		g_autoptr(GHashTable) tasks = pid ? tasks_of(pid) : tenant_tasks(ledger, tenant);
		g_autoptr(GHashTable) inside = resctrl_tasks(ledger->resctrl, group);
		g_autofree pid_t *tids = tasks_list(tasks);
		bool settled = true;

		for (const pid_t *tid = tids; *tid; tid++) {
			if (tasks_have(inside, *tid) || !task_birth(*tid))
				continue;
			if (!resctrl_add_task(ledger->resctrl, group, *tid, error))
				return false;
			settled = false;
		}
		if (settled)
			return true;
	}
	return refuse(error, "its tasks multiply faster than they can be moved; pause them first");
}

bool class_attach(const Ledger *ledger, const struct tenant *tenant, pid_t pid, GError **error)
{
	return gather(ledger, tenant, pid, tenant->group, error);
}

/* Before Linux 6.4, vhost workers are kernel threads, which do not inherit QEMU's CPU affinity. */
static bool confine_workers(const struct member *member, GError **error)
{
	g_autoptr(GHashTable) workers = tasks_vhost_workers(member->pid);
	g_autofree pid_t *tids = tasks_list(workers);

	for (const pid_t *tid = tids; *tid; tid++)
		if (!l3_confine(*tid, &member->l3s, error))
			return false;
	return true;
}

static bool attach_vms(const Ledger *ledger, const struct tenant *tenant, GError **error)
{
	for (unsigned int i = 0; i < tenant->members->len; i++) {
		const struct member *member = tenant->members->pdata[i];

		if (member->pid && !(class_attach(ledger, tenant, member->pid, error) &&
				     confine_workers(member, error)))
			return false;
	}
	return true;
}

bool class_apply(Ledger *ledger, struct tenant *tenant, GError **error)
{
	g_autofree char *group = NULL;
	struct limit_plan plan = { 0 };

	if ((!tenant->off && !class_plan(ledger, tenant, &plan, error)) ||
	    !class_sweep(ledger, error))
		return false;
	group = choose_group(ledger, tenant);
	/* The limit comes first, so that no task is ever in a class without one. */
	if (!resctrl_create(ledger->resctrl, group, error) ||
	    !write_limits(ledger, tenant, group, plan.limit, error))
		return false;
	if (tenant->group && !g_str_equal(tenant->group, group) &&
	    !gather(ledger, tenant, 0, group, error))
		return false;
	g_free(tenant->group);
	tenant->group = g_steal_pointer(&group);
	return attach_vms(ledger, tenant, error);
}

static bool is_empty(const Ledger *ledger, const char *group)
{
	g_autoptr(GHashTable) tasks = resctrl_tasks(ledger->resctrl, group);
	g_autofree pid_t *tids = tasks_list(tasks);

	for (const pid_t *tid = tids; *tid; tid++)
		if (task_birth(*tid))
			return false;
	return true;
}

/* Removing a group would set its tasks free, so one that a crash left with tasks stays. */
bool class_sweep(const Ledger *ledger, GError **error)
{
	g_autoptr(GPtrArray) groups = resctrl_groups(ledger->resctrl);

	for (unsigned int i = 0; i < groups->len; i++) {
		const char *group = groups->pdata[i];

		if (g_regex_match_simple("^" GROUP_PREFIX "[0-9]+$", group, G_REGEX_RAW, 0) &&
		    is_unused(ledger, group) && is_empty(ledger, group) &&
		    !resctrl_remove(ledger->resctrl, group, error))
			return false;
	}
	return true;
}
