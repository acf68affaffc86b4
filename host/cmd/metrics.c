// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "audit/audit.h"
#include "cmd/command.h"
#include "flips/ecc.h"
#include "flips/judge.h"
#include "flips/record.h"
#include "flips/service.h"
#include "libvirt/qemu.h"
#include "libvirt/reverts.h"
#include "pool/capacity.h"
#include "pool/swapd.h"
#include "throttle/survey.h"

/* Starts the metric zebram_@name. Its samples must follow before the next one starts. */
static void metrics_start(GString *out, const char *name, const char *type, const char *help)
{
	g_string_append_printf(out, "# HELP zebram_%s %s\n# TYPE zebram_%s %s\n", name, help, name,
			       type);
}

static void metrics_gauge(GString *out, const char *name, const char *help)
{
	metrics_start(out, name, "gauge", help);
}

static void append_label(GString *out, const char *name, const char *value)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *valid = g_utf8_make_valid(value, -1);

	g_string_replace(g_string_append(text, valid), "\\", "\\\\", 0);
	g_string_replace(text, "\"", "\\\"", 0);
	g_string_replace(text, "\n", "\\n", 0);
	g_string_append_printf(out, "%s=\"%s\"", name, text->str);
}

/* After @value come the labels' names and values, then NULL. A value may be any text. */
static G_GNUC_NULL_TERMINATED void metrics_sample(GString *out, const char *name, uint64_t value,
						  ...)
{
	unsigned int labels = 0;
	const char *label;
	va_list args;

	g_string_append_printf(out, "zebram_%s", name);
	va_start(args, value);
	while ((label = va_arg(args, const char *))) {
		g_string_append_c(out, labels++ ? ',' : '{');
		append_label(out, label, va_arg(args, const char *));
	}
	va_end(args);
	g_string_append_printf(out, "%s %" PRIu64 "\n", labels ? "}" : "", value);
}

static uint64_t safe_bytes(const Audit *audit)
{
	return audit->domain->safe_bytes;
}

static uint64_t guard_bytes(const Audit *audit)
{
	return audit->domain->guard_bytes;
}

static uint64_t isolated(const Audit *audit)
{
	return !audit->problems->len;
}

static uint64_t uncovered_bytes(const Audit *audit)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < audit->uncovered->len; i++)
		bytes += g_array_index(audit->uncovered, struct audit_gap, i).bytes;
	return bytes;
}

static uint64_t table_pages(const Audit *audit)
{
	return audit->domain->table_pages;
}

static uint64_t table_quota(const Audit *audit)
{
	return audit->domain->table_quota;
}

static uint64_t no_prefetch(const Audit *audit)
{
	return audit->no_prefetch;
}

static const struct {
	const char *name, *help;
	uint64_t (*value)(const Audit *audit);
} domain_gauges[] = {
	{ "domain_isolated", "1 if the audit found no problem.", isolated },
	{ "domain_safe_bytes", "Memory in safe rows.", safe_bytes },
	{ "domain_guard_bytes", "Memory in guard rows.", guard_bytes },
	{ "domain_uncovered_bytes", "Guest-visible memory in ordinary rows.", uncovered_bytes },
	{ "domain_table_pages", "Table pages that KVM has for the VM.", table_pages },
	{ "domain_table_quota_pages", "The number at which the VM is stopped.", table_quota },
	{ "domain_no_prefetch", "1 if the prefetchers are off while it runs.", no_prefetch },
};

static void add_single(GString *out, const char *name, const char *help, uint64_t value)
{
	metrics_gauge(out, name, help);
	metrics_sample(out, name, value, NULL);
}

static void add_host(GString *out, const struct snapshot *snapshot)
{
	g_autoptr(GPtrArray) unprotected = qemu_unprotected_vms(snapshot);
	g_autoptr(GPtrArray) reverted = reverted_vms();
	unsigned int policy_none = 0;

	for (unsigned int i = 0; i < unprotected->len; i++)
		policy_none += qemu_has_policy_none(unprotected->pdata[i]);
	add_single(out, "pool_bytes", "Memory that the module has claimed.",
		   snapshot ? snapshot->pool_bytes : 0);
	add_single(out, "pool_unowned_bytes", "Pool memory that is fence or free.",
		   snapshot ? snapshot->unowned_bytes : 0);
	add_single(out, "unprotected_vms", "Running libvirt VMs without a domain.",
		   unprotected->len);
	add_single(out, "policy_none_vms", "Those of them that are hardened with --policy none.",
		   policy_none);
	add_single(out, "reverted_vms", "VMs that have lost their hardening to a snapshot.",
		   reverted->len);
}

static void add_largest(GString *out, struct snapshot *snapshot, const struct config *config,
			int node)
{
	static const enum layout_policy policies[] = { LAYOUT_FENCED, LAYOUT_ZEBRA };
	char label[16] = "any";

	if (node != ZEBRAM_ANY_NODE)
		g_snprintf(label, sizeof(label), "%d", node);
	for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
		struct vm_shape shape = capacity_default_shape(policies[i]);

		shape.node = node;
		metrics_sample(out, "pool_largest_vm_bytes",
			       capacity_largest(snapshot, config, &shape), "node", label, "policy",
			       layout_policy_name(policies[i]), NULL);
	}
}

/* Planning changes a snapshot for a while, and the audits point into theirs, so we take another. */
static void add_capacity(GString *out)
{
	g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
	g_autoptr(Snapshot) snapshot = NULL;
	g_autoptr(Config) config = NULL;
	struct plan_accounts accounts;

	if (!capacity_read_host(&snapshot, &config, NULL) ||
	    !snapshot_account(snapshot, config, &accounts))
		return;
	add_single(out, "pool_free_bytes", "Pool memory that further VMs can take.", accounts.free);
	metrics_gauge(out, "pool_largest_vm_bytes", "The RAM of the largest VM that would start.");
	add_largest(out, snapshot, config, ZEBRAM_ANY_NODE);
	for (unsigned int i = 0; i < snapshot->pool->len; i++) {
		int node = g_array_index(snapshot->pool, struct zebram_pool_extent, i).node;

		if (g_hash_table_add(nodes, GINT_TO_POINTER(node)))
			add_largest(out, snapshot, config, node);
	}
}

static void add_tenants(GString *out, const Verdicts *verdicts)
{
	add_single(out, "throttle_complete", "1 if every tenant's limit could be read.",
		   !verdicts->problem);
	metrics_gauge(out, "tenant_sufficient",
		      "1 if its limit is in force, and too low to hammer.");
	for (unsigned int i = 0; i < verdicts->tenants->len; i++) {
		const struct verdict *verdict = verdicts->tenants->pdata[i];

		metrics_sample(out, "tenant_sufficient", !verdict->problem, "tenant",
			       verdict->tenant, "best_effort", verdict->required ? "no" : "yes",
			       NULL);
	}
}

static void add_domains(GString *out, const GPtrArray *audits)
{
	for (size_t g = 0; g < G_N_ELEMENTS(domain_gauges); g++) {
		metrics_gauge(out, domain_gauges[g].name, domain_gauges[g].help);
		for (unsigned int i = 0; i < audits->len; i++) {
			const Audit *audit = audits->pdata[i];

			metrics_sample(out, domain_gauges[g].name, domain_gauges[g].value(audit),
				       "domain", audit->domain->name, "vm",
				       audit->domain->label.vm ?: "", "policy",
				       layout_policy_name(audit->domain->label.policy), NULL);
		}
	}
}

static void add_record(GString *out, const struct record *record)
{
	g_autoptr(GArray) culprits = judge_culprits(record->flips);
	uint64_t cells[FLIP_PATTERNS] = { 0 }, uncorrected = 0;

	metrics_start(out, "flips_total", "counter", "How often a flip has been found.");
	for (enum flip_source source = 0; source < FLIP_SOURCES; source++)
		metrics_sample(out, "flips_total", record->totals[source], "source",
			       flip_source_names[source], NULL);
	for (unsigned int i = 0; i < record->flips->len; i++) {
		cells[flip_at(record->flips, i)->pattern]++;
		uncorrected += flip_at(record->flips, i)->uncorrected;
	}
	metrics_gauge(out, "flips_cells", "The flips on record, by what they look like.");
	for (enum flip_pattern pattern = 0; pattern < FLIP_PATTERNS; pattern++)
		metrics_sample(out, "flips_cells", cells[pattern], "pattern",
			       flip_pattern_names[pattern], NULL);
	add_single(out, "flips_uncorrected_cells", "Those that could not be repaired.",
		   uncorrected);
	metrics_gauge(out, "flips_hammered_cells", "Those that only this owner can have hammered.");
	for (unsigned int i = 0; i < culprits->len; i++) {
		const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);

		metrics_sample(out, "flips_hammered_cells", culprit->cells, "kind",
			       owner_kind_names[culprit->owner.kind], "name",
			       culprit->owner.name ?: "", NULL);
	}
}

static void add_flips(GString *out)
{
	g_autoptr(Record) record = record_of_host(NULL);

	add_single(out, "flips_record_readable", "1 if the record of flips could be read.",
		   record != NULL);
	add_single(out, "flips_pass_timestamp_seconds", "When all fences had last been scanned.",
		   service_last_pass());
	add_single(out, "flips_ecc_watched", "1 if the memory controller's errors are read.",
		   ecc_is_watched());
	if (record)
		add_record(out, record);
}

#define SWAPD_METRIC(name, field, kind, description)                                               \
	{ #name, kind, description, offsetof(struct swapd_counters, name) },

static const struct swapd_metric {
	const char *name, *type, *help;
	size_t offset;
} swapd_metrics[] = { ZSD_STATS(SWAPD_METRIC) };

static void add_swapd_metric(GString *out, const struct swapd_metric *metric,
			     const GPtrArray *served, const GPtrArray *statuses)
{
	const char *suffix = g_str_equal(metric->type, "counter") ? "_total" : "";
	g_autofree char *name = g_strconcat("swapd_", metric->name, suffix, NULL);

	metrics_start(out, name, metric->type, metric->help);
	for (unsigned int i = 0; i < served->len; i++) {
		const struct swapd_status *status = statuses->pdata[i];

		if (status)
			metrics_sample(out, name,
				       G_STRUCT_MEMBER(uint64_t, &status->counters, metric->offset),
				       "vm", domain_title(served->pdata[i]), NULL);
	}
}

static void add_swap_servers(GString *out, const struct snapshot *snapshot)
{
	g_autoptr(GPtrArray) statuses = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) served = g_ptr_array_new();

	for (unsigned int i = 0; snapshot && i < snapshot->domains->len; i++)
		if (swapd_serves(snapshot->domains->pdata[i]))
			g_ptr_array_add(served, snapshot->domains->pdata[i]);
	if (!served->len)
		return;
	metrics_gauge(out, "swapd_up", "1 if the VM's swap server reports its counters.");
	for (unsigned int i = 0; i < served->len; i++) {
		g_ptr_array_add(statuses, swapd_status_read(served->pdata[i], NULL));
		metrics_sample(out, "swapd_up", statuses->pdata[i] != NULL, "vm",
			       domain_title(served->pdata[i]), NULL);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(swapd_metrics); i++)
		add_swapd_metric(out, &swapd_metrics[i], served, statuses);
}

/* Logs each problem, so that the journal explains the alert. Returns how many domains had one. */
static unsigned int log_problems(const GPtrArray *audits)
{
	unsigned int failed = 0;

	for (unsigned int i = 0; i < audits->len; i++) {
		const Audit *audit = audits->pdata[i];

		failed += !isolated(audit);
		for (unsigned int p = 0; p < audit->problems->len; p++)
			notice("%s: %s", audit->title, (char *)audit->problems->pdata[p]);
	}
	return failed;
}

/* The same for tenants. One whose members all chose --best-effort is logged, but not counted. */
static unsigned int log_tenants(const Verdicts *verdicts)
{
	unsigned int failed = !!verdicts->problem;

	if (verdicts->problem)
		notice("%s", verdicts->problem);
	for (unsigned int i = 0; i < verdicts->tenants->len; i++) {
		const struct verdict *verdict = verdicts->tenants->pdata[i];

		if (verdict->problem)
			notice("tenant '%s': %s", verdict->tenant, verdict->problem);
		failed += verdict->problem && verdict->required;
	}
	return failed;
}

static bool write_out(const char *path, const GString *text, GError **error)
{
	if (!path) {
		fputs(text->str, stdout);
		return true;
	}
	return g_file_set_contents_full(path, text->str, text->len, G_FILE_SET_CONTENTS_CONSISTENT,
					0644, error);
}

static bool cmd_metrics(int argc, char **argv, GError **error)
{
	g_autofree char *path = NULL;
	const GOptionEntry options[] = {
		{ "output", 0, 0, G_OPTION_ARG_FILENAME, &path, "Replace this file atomically",
		  "FILE" },
		{ 0 },
	};
	g_autoptr(GPtrArray) audits = g_ptr_array_new_with_free_func((GDestroyNotify)audit_free);
	g_autoptr(GString) out = g_string_new(NULL);
	g_auto(AuditContext) context = { 0 };
	g_autoptr(Verdicts) verdicts = NULL;
	g_autoptr(GError) cause = NULL;
	unsigned int loose_tenants;

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	/* A failed audit is written down too: an old file that says all is well must not stay. */
	add_single(out, "audit_complete", "1 if every domain could be audited.",
		   audit_context_open(&context, !audit_host_only_throttles(), &cause) &&
			   audit_all(&context, audits, &cause));
	add_single(out, "audit_timestamp_seconds", "When the audit ran.", time(NULL));
	add_host(out, context.snapshot);
	add_capacity(out);
	add_domains(out, audits);
	add_swap_servers(out, context.snapshot);
	add_flips(out);
	verdicts = verdicts_take(NULL);
	add_tenants(out, verdicts);
	if (!write_out(path, out, error))
		return false;
	loose_tenants = log_tenants(verdicts);
	if (cause)
		return refuse(error, "%s", cause->message);
	if (log_problems(audits))
		return refuse(error, "not every domain is isolated");
	if (loose_tenants)
		return refuse(error, "not every tenant is held; see 'zebram throttle status'");
	return true;
}

DEFINE_COMMAND(cmd_metrics, .name = "metrics",
	       .summary = "Audit every domain and tenant, and report in Prometheus's text format");
