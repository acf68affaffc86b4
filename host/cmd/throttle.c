// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram throttle plan, status, on, off and set */
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "cmd/command.h"
#include "core/json.h"
#include "core/tasks.h"
#include "libvirt/qemu.h"
#include "libvirt/vm.h"
#include "throttle/l3.h"
#include "throttle/ledger.h"
#include "throttle/plan.h"
#include "throttle/survey.h"
#include "throttle/throttle.h"

#define MAX_L3S 1024

static void threat_add_options(struct threat_words *words, GArray *options)
{
	const GOptionEntry ours[] = {
		{ "threshold", 0, 0, G_OPTION_ARG_FILENAME, &words->threshold,
		  "Activations of each aggressor row that flip a bit", "N" },
		{ "aggressors", 0, 0, G_OPTION_ARG_FILENAME, &words->aggressors,
		  "The fewest rows with which an attack works", "N" },
		{ "refresh-ms", 0, 0, G_OPTION_ARG_FILENAME, &words->refresh_ms,
		  "The refresh window (default 64)", "N" },
		{ "dram", 0, 0, G_OPTION_ARG_FILENAME, &words->dram,
		  "Take what is not given from the weakest known DRAM of this type",
		  THREAT_DRAM_TYPES },
	};

	g_array_append_vals(options, ours, G_N_ELEMENTS(ours));
}

static bool threat_words_any(const struct threat_words *words)
{
	return words->dram || words->threshold || words->aggressors || words->refresh_ms;
}

static void limit_print(const struct limit_plan *plan)
{
	g_autofree char *limit = limit_describe(plan);
	const struct threat *threat = &plan->threat;

	printf("attack      %u rows, %u times each, in %u ms: %" PRIu64 " accesses\n",
	       threat->aggressors, threat->threshold, threat->refresh_ms, threat_accesses(threat));
	printf("limit       %s\n", limit);
	if (plan->vendor == LIMIT_AMD) {
		printf("allows      %" PRIu64 " accesses, with a margin of %.2f\n",
		       limit_accesses(plan), LIMIT_MARGIN_PERCENT / 100.0);
		printf("slowdown    about %.1fx on desktop work; far more on streaming\n",
		       limit_slowdown(plan) / 10.0);
	}
	printf("sufficient  %s\n", plan->sufficient ? "yes" : "NO");
}

static void limit_add_json(const struct limit_plan *plan, json_object *object)
{
	static const char *const amd_only[] = { "limit_bytes_per_second", "accesses_allowed",
						"expected_slowdown" };
	g_autofree char *text =
		g_strdup_printf("%u.%u", limit_slowdown(plan) / 10, limit_slowdown(plan) % 10);
	g_autofree char *reason = limit_shortfall(plan);
	bool amd = plan->vendor == LIMIT_AMD;

	json_set_bool(object, "sufficient", plan->sufficient);
	json_set_text(object, "reason", reason);
	json_set_text(object, "vendor", amd ? "amd" : "intel");
	json_set_number(object, "threshold", plan->threat.threshold);
	json_set_number(object, "aggressors", plan->threat.aggressors);
	json_set_number(object, "refresh_ms", plan->threat.refresh_ms);
	json_set_number(object, "l3_domains", plan->l3s);
	json_set_number(object, "accesses_needed", threat_accesses(&plan->threat));
	json_set_number(object, "limit", plan->limit);
	json_set_text(object, "limit_unit", amd ? "128 MiB/s" : "percent");
	json_set_number(object, "limit_bytes_per_second", plan->limit * LIMIT_AMD_STEP);
	json_set_number(object, "accesses_allowed", limit_accesses(plan));
	json_object_object_add(object, "expected_slowdown",
			       json_object_new_double_s(limit_slowdown(plan) / 10.0, text));
	for (size_t i = 0; !amd && i < G_N_ELEMENTS(amd_only); i++)
		json_set_text(object, amd_only[i], NULL);
}

static bool parse_vendor(const char *text, enum limit_vendor *vendor, GError **error)
{
	if (!text || (g_ascii_strcasecmp(text, "amd") && g_ascii_strcasecmp(text, "intel")))
		return bad_input(error, "--vendor: name the CPU's maker, amd or intel");
	*vendor = g_ascii_strcasecmp(text, "amd") ? LIMIT_INTEL : LIMIT_AMD;
	return true;
}

static bool report_plan(const struct limit_plan *plan, bool json, GError **error)
{
	g_autoptr(json_object) object = json_object_new_object();
	g_autofree char *shortfall = limit_shortfall(plan);

	limit_add_json(plan, object);
	if (json)
		json_print(object);
	else
		limit_print(plan);
	if (shortfall)
		return refuse(error, "no limit is sufficient: %s", shortfall);
	return true;
}

static bool cmd_throttle_plan(int argc, char **argv, GError **error)
{
	g_autoptr(GArray) options = g_array_new(true, true, sizeof(GOptionEntry));
	g_autofree char *maker = NULL, *l3_text = NULL, *config = NULL;
	g_auto(ThreatWords) words = { 0 };
	gboolean json = false;
	const GOptionEntry ours[] = {
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &config,
		  "Start from the figures in a throttle.conf", "FILE" },
		{ "vendor", 0, 0, G_OPTION_ARG_FILENAME, &maker, "The CPU's maker", "amd|intel" },
		{ "l3-domains", 0, 0, G_OPTION_ARG_FILENAME, &l3_text,
		  "The L3 caches that the tenant can run under (default 1)", "N" },
		JSON_OPTION(&json),
	};
	struct threat threat = { 0 };
	enum limit_vendor vendor;
	struct limit_plan plan;
	unsigned int l3s = 1;

	threat_add_options(&words, options);
	g_array_append_vals(options, ours, G_N_ELEMENTS(ours));
	if (!command_options(&argc, &argv, (GOptionEntry *)options->data, 0, error) ||
	    !parse_vendor(maker, &vendor, error) ||
	    !threat_count("l3-domains", l3_text, MAX_L3S, &l3s, error) ||
	    (config && !threat_read(config, &threat, error)) ||
	    !threat_resolve(&threat, &words, error))
		return false;
	plan = limit_plan(vendor, &threat, l3s);
	return report_plan(&plan, json, error);
}

DEFINE_COMMAND(cmd_throttle_plan, .name = "throttle plan",
	       .summary = "Work out, offline, the bandwidth limit that stops hammering");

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
	if (tenant->off)
		puts("  limit    off");
	else
		printf("  limit    %s\n", limit ?: "unknown");
	printf("  class    %s on L3 %s\n", tenant->group, l3s);
	for (unsigned int i = 0; i < tenant->members->len; i++) {
		const struct member *member = tenant->members->pdata[i];

		printf("  member   %s%s\n", member->vm ?: "(processes)",
		       member->required ? "" : ", best effort");
	}
}

/* @ledger is NULL if nothing is throttled. */
static bool report_status(const Ledger *ledger, const char *name, bool json, GError **error)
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
	if (failed)
		return refuse(error, "%u of %u tenants can hammer; the report gives the causes",
			      failed, shown);
	return true;
}

static bool cmd_throttle_status(int argc, char **argv, GError **error)
{
	gboolean json = false;
	const GOptionEntry options[] = { JSON_OPTION(&json), { 0 } };
	g_autoptr(Ledger) ledger = NULL;

	if (!command_options(&argc, &argv, options, 1, error) ||
	    (argc > 1 && !tenant_name_check(argv[1], error)) || !survey_open(&ledger, error))
		return false;
	return report_status(ledger, argc > 1 ? argv[1] : NULL, json, error);
}

DEFINE_COMMAND(cmd_throttle_status, .name = "throttle status", .arguments = "[TENANT]",
	       .summary = "Show each tenant's limit, and whether it is sufficient and in force");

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
	if (failed)
		return refuse(error, "done as far as it can be, but %u tenant%s can hammer", failed,
			      failed == 1 ? "" : "s");
	return true;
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
	g_autoptr(Ledger) ledger = NULL;

	ledger = ledger_open(LOCK_EX, error);
	if (!ledger)
		return false;
	return update_all(ledger, tenant, position, error);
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
	if (pid)
		return admit_process(request, pid, error);
	return turn(request.tenant, SWITCH_ON, error);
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
