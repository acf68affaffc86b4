// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "cmd/command.h"
#include "throttle/class.h"
#include "throttle/l3.h"
#include "throttle/name.h"
#include "throttle/survey.h"

static void add_limits(const Ledger *ledger, const struct tenant *tenant, json_object *array)
{
	g_autoptr(GArray) limits = resctrl_limits(ledger->resctrl, tenant->group);
	struct idset own = tenant_l3s(tenant);

	for (unsigned int i = 0; i < limits->len; i++) {
		const struct resctrl_limit *limit = &g_array_index(limits, struct resctrl_limit, i);
		json_object *entry;

		if (!idset_has(&own, limit->l3))
			continue;
		entry = json_append_object(array);
		json_set_number(entry, "l3", limit->l3);
		json_set_number(entry, "limit", limit->value);
	}
}

static void add_json(const Ledger *ledger, const struct tenant *tenant, const char *problem,
		     json_object *entry)
{
	struct limit_plan plan;
	json_object *members;

	json_set_text(entry, "name", tenant->name);
	json_set_text(entry, "group", tenant->group);
	json_set_bool(entry, "on", !tenant->off);
	json_set_bool(entry, "sufficient", !problem);
	json_set_text(entry, "reason", problem);
	add_limits(ledger, tenant, json_set_array(entry, "limits"));
	members = json_set_array(entry, "members");
	for (unsigned int i = 0; i < tenant->members->len; i++) {
		const struct member *member = tenant->members->pdata[i];
		g_autoptr(GHashTable) tasks = member_tasks(ledger, tenant, member);
		json_object *object = json_append_object(members);

		json_set_text(object, "vm", member->vm);
		json_set_bool(object, "best_effort", !member->required);
		json_set_number(object, "tasks", g_hash_table_size(tasks));
	}
	if (class_plan(ledger, tenant, &plan, NULL))
		limit_add_json(&plan, json_set_object(entry, "plan"));
}

static void print_text(const Ledger *ledger, const struct tenant *tenant, const char *problem)
{
	struct idset own = tenant_l3s(tenant);
	g_autofree char *l3s = l3_format(&own);
	g_autofree char *limit = NULL;
	struct limit_plan plan;

	if (class_plan(ledger, tenant, &plan, NULL))
		limit = limit_describe(&plan);
	printf("%s: %s\n", tenant->name, problem ? "NOT SUFFICIENT" : "sufficient");
	if (problem)
		printf("  problem  %s\n", problem);
	printf("  limit    %s\n", tenant->off ? "off" : limit ?: "unknown");
	printf("  class    %s on L3 %s\n", tenant->group, l3s);
	for (unsigned int i = 0; i < tenant->members->len; i++) {
		const struct member *member = tenant->members->pdata[i];

		printf("  member   %s%s\n", member->vm ?: "(processes)",
		       member->required ? "" : ", best effort");
	}
}

/* @ledger is NULL if nothing is throttled. */
static bool report(const Ledger *ledger, const char *name, bool json, GError **error)
{
	g_autoptr(json_object) all = json_object_new_object();
	json_object *entries = json_set_array(all, "tenants");
	unsigned int shown = 0, failed = 0;

	for (unsigned int i = 0; ledger && i < ledger->tenants->len; i++) {
		const struct tenant *tenant = ledger->tenants->pdata[i];
		g_autofree char *problem = NULL;

		if (name && !g_str_equal(name, tenant->name))
			continue;
		problem = survey_problem(ledger, tenant);
		shown++;
		failed += !!problem;
		if (json)
			add_json(ledger, tenant, problem, json_append_object(entries));
		else
			print_text(ledger, tenant, problem);
	}
	if (name && !shown)
		return refuse(error, "tenant '%s': nothing of it is throttled; check the name",
			      name);
	json_set_bool(all, "sufficient", !failed);
	if (json)
		json_print(all);
	else if (!shown)
		puts("Nothing is throttled.");
	return !failed || refuse(error, "%u of %u tenants can hammer; the report gives the causes",
				 failed, shown);
}

static bool cmd_throttle_status(int argc, char **argv, GError **error)
{
	gboolean json = false;
	const GOptionEntry options[] = { JSON_OPTION(&json), { 0 } };
	g_autoptr(Ledger) ledger = NULL;

	if (!command_options(&argc, &argv, options, 1, error) ||
	    (argc > 1 && !tenant_name_check(argv[1], error)) || !survey_open(&ledger, error))
		return false;
	return report(ledger, argc > 1 ? argv[1] : NULL, json, error);
}

DEFINE_COMMAND(cmd_throttle_status, .name = "throttle status", .arguments = "[TENANT]",
	       .summary = "Show each tenant's limit, and whether it is sufficient and in force");
