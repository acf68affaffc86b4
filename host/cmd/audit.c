// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "audit/audit.h"
#include "cmd/command.h"
#include "cmd/report.h"
#include "core/idset.h"
#include "core/json.h"
#include "core/size.h"
#include "libvirt/qemu.h"
#include "throttle/survey.h"

static void print_pages(const char *what, uint64_t pages, const char *where)
{
	if (pages)
		printf("  %-10s %" PRIu64 " pages (%s) in %s rows\n", what, pages,
		       human(pages * FRAME_BYTES), where);
}

static void print_text(const Audit *audit)
{
	g_autofree char *verdict = audit_verdict(audit);

	printf("%s: %s\n", audit->title, verdict);
	print_pages("RAM", audit->safe_pages, "safe");
	print_pages("firmware", audit->aux_pages, "safe");
	print_pages("swap", audit->guard_pages, "guard");
	if (audit->table_pages)
		printf("  %-10s %" PRIu64 " pages in %s rows, of a quota of %u\n", "tables",
		       audit->table_pages, audit->tables_guarded ? "safe" : "fenced",
		       audit->domain->table_quota);
	else if (audit->tables_guarded && !audit->domain)
		printf("  %-10s %s\n", "tables", "in the striped node's safe rows");
	if (audit->qemu)
		printf("  %-10s %s\n", "prefetch", audit->no_prefetch ? "off" : "on");
	if (!audit->pids->len)
		puts("  No process maps it; the frames that it owns were checked.");
	for (unsigned int i = 0; i < audit->problems->len; i++)
		printf("  %-10s %s\n", "problem", (char *)audit->problems->pdata[i]);
	for (unsigned int i = 0; i < audit->uncovered->len; i++) {
		const struct audit_gap *gap = &g_array_index(audit->uncovered, struct audit_gap, i);

		printf("  %-10s %s", "uncovered", gap->name);
		printf(gap->bytes ? " (%s)\n" : "\n", human(gap->bytes));
	}
}

static void add_json(json_object *entry, const Audit *audit)
{
	const struct domain *domain = audit->domain;
	json_object *pids, *problems, *blocks, *risks;

	json_set_text(entry, "name", audit->title);
	json_set_text(entry, "domain", domain ? domain->name : NULL);
	json_set_text(entry, "policy", domain ? layout_policy_name(domain->label.policy) : "none");
	json_set_bool(entry, "hardened", audit->hardened);
	json_set_bool(entry, "isolated", !audit->problems->len);
	json_set_number(entry, "safe_pages", audit->safe_pages);
	json_set_number(entry, "guard_pages", audit->guard_pages);
	json_set_number(entry, "aux_pages", audit->aux_pages);
	json_set_number(entry, "stray_pages", audit->stray_pages);
	json_set_bool(entry, "tables_guarded", audit->tables_guarded);
	json_set_number(entry, "table_pages", audit->table_pages);
	json_set_number(entry, "allowed_uncovered_bytes", audit->excused_bytes);
	json_set_bool(entry, "virtual_rows", audit->virtual_rows);
	json_set_bool(entry, "no_prefetch", audit->no_prefetch);
	pids = json_set_array(entry, "pids");
	for (unsigned int i = 0; i < audit->pids->len; i++)
		json_object_array_add(pids,
				      json_object_new_int(g_array_index(audit->pids, pid_t, i)));
	problems = json_set_array(entry, "problems");
	for (unsigned int i = 0; i < audit->problems->len; i++)
		json_append_text(problems, audit->problems->pdata[i]);
	blocks = json_set_array(entry, "uncovered_blocks");
	risks = json_set_array(entry, "uncovered_risks");
	for (unsigned int i = 0; i < audit->uncovered->len; i++) {
		const struct audit_gap *gap = &g_array_index(audit->uncovered, struct audit_gap, i);
		json_object *block;

		if (!gap->bytes) {
			json_append_text(risks, gap->name);
			continue;
		}
		block = json_append_object(blocks);
		json_set_text(block, "name", gap->name);
		json_set_number(block, "bytes", gap->bytes);
	}
}

static bool add(GPtrArray *audits, Audit *audit)
{
	if (audit)
		g_ptr_array_add(audits, audit);
	return audit;
}

static bool audit_named(const struct audit_context *context, const char *name, GPtrArray *audits,
			GError **error)
{
	const struct domain *domain =
		context->snapshot ? snapshot_find(context->snapshot, name) : NULL;

	if (qemu_pid(name))
		return add(audits, audit_vm(context, name, error));
	if (domain)
		return add(audits, audit_domain(context, domain, error));
	return bad_input(error, "%s: no running VM or domain has this name; see 'zebram status'",
			 name);
}

static void print_unprotected(const GPtrArray *vms)
{
	for (unsigned int i = 0; vms && i < vms->len; i++)
		printf("%s: %s\n", (char *)vms->pdata[i],
		       qemu_has_policy_none(vms->pdata[i])
			       ? "hardened with --policy none, so it has no rows of its own to audit"
			       : "not hardened, so it can hammer the host");
}

/* @name is what the user asked about, or NULL for the whole host. */
static bool report(const GPtrArray *audits, const GPtrArray *unprotected, const char *name,
		   bool json, GError **error)
{
	g_autoptr(Verdicts) verdicts = verdicts_take(name);
	g_autoptr(json_object) all = json_object_new_object();
	json_object *entries = json_set_array(all, "domains");
	unsigned int failed = 0, unhardened = qemu_count_unhardened(unprotected);

	for (unsigned int i = 0; i < audits->len; i++) {
		const Audit *audit = audits->pdata[i];

		failed += !!audit->problems->len;
		add_json(json_append_object(entries), audit);
		if (!json)
			print_text(audit);
	}
	qemu_add_unprotected(all, unprotected);
	verdicts_add_json(verdicts, all);
	json_set_bool(all, "isolated", !failed && !unhardened);
	if (json) {
		json_print(all);
	} else {
		if (!audits->len)
			puts("There are no domains.");
		print_unprotected(unprotected);
		verdicts_print(verdicts);
	}
	if (failed)
		return refuse(error, "%u of %u not isolated; the report gives the causes", failed,
			      audits->len);
	if (unhardened)
		return refuse(
			error,
			"the host is not isolated from a VM that is not hardened; run 'zebram harden --all' and restart it, or set 'unhardened = fence'");
	return true;
}

static void print_pid_text(pid_t pid, const PidAudit *audit)
{
	const char *verdict = "isolated";

	if (audit->problem)
		verdict = "NOT ISOLATED";
	else if (audit->virtual_rows)
		verdict = "isolated, " CONFIG_VIRTUAL_VERDICT;
	printf("process %d: %s\n", pid, verdict);
	printf("  %-10s %" PRIu64 " pages (%s) in safe rows\n", "memory", audit->safe_pages,
	       human(audit->safe_pages * FRAME_BYTES));
	for (unsigned int i = 0; i < audit->uncovered->len; i++) {
		const struct pid_gap *gap = &g_array_index(audit->uncovered, struct pid_gap, i);
		g_autofree char *printable = g_strescape(gap->name, NULL);

		printf("  %-10s %" PRIu64 " %s pages at %#" PRIx64 " %s\n", "uncovered", gap->pages,
		       gap->kind, gap->address, printable);
	}
}

static void print_pid_json(pid_t pid, const PidAudit *audit)
{
	g_autoptr(json_object) all = json_object_new_object();
	json_object *uncovered;

	json_set_number(all, "pid", pid);
	uncovered = json_set_array(all, "uncovered");
	for (unsigned int i = 0; i < audit->uncovered->len; i++) {
		const struct pid_gap *gap = &g_array_index(audit->uncovered, struct pid_gap, i);
		json_object *entry = json_append_object(uncovered);

		json_set_text(entry, "name", gap->name);
		json_set_number(entry, "address", gap->address);
		json_set_text(entry, "kind", gap->kind);
		json_set_number(entry, "pages", gap->pages);
	}
	json_set_bool(all, "isolated", !audit->problem);
	json_set_bool(all, "virtual_rows", audit->virtual_rows);
	json_set_bool(all, "bound", audit->bound);
	json_set_number(all, "safe_pages", audit->safe_pages);
	json_set_text(all, "problem", audit->problem);
	json_print(all);
}

static bool report_pid(const char *text, bool judge_files, bool json, GError **error)
{
	g_autofree char *folder = g_strconcat("/proc/", text, NULL);
	g_auto(PidAudit) audit = { 0 };
	unsigned int pid;

	if (!number_parse(text, 1, G_MAXINT, &pid) || !g_file_test(folder, G_FILE_TEST_IS_DIR))
		return bad_input(error, "--pid: there is no process '%s'; see 'ps'", text);
	if (!audit_pid(pid, judge_files, &audit, error))
		return false;
	if (json)
		print_pid_json(pid, &audit);
	else
		print_pid_text(pid, &audit);
	if (audit.problem)
		return refuse(error, "process %u: %s", pid, audit.problem);
	return true;
}

static bool cmd_audit(int argc, char **argv, GError **error)
{
	gboolean json = false, no_monitor = false, strict = false;
	g_autofree char *pid = NULL;
	const GOptionEntry options[] = {
		{ "pid", 0, 0, G_OPTION_ARG_FILENAME, &pid,
		  "Audit a process that 'zebram run' started, in place of a VM", "PID" },
		{ "strict", 0, 0, G_OPTION_ARG_NONE, &strict,
		  "Fail on memory that --allow-uncovered accepts; with --pid, on any file page",
		  NULL },
		{ "no-monitor", 0, 0, G_OPTION_ARG_NONE, &no_monitor,
		  "Do not use QEMU's monitor (the audit never does)", NULL },
		JSON_OPTION(&json),
		{ 0 },
	};
	g_autoptr(GPtrArray) audits = g_ptr_array_new_with_free_func((GDestroyNotify)audit_free);
	g_autoptr(GPtrArray) unprotected = NULL;
	g_auto(AuditContext) context = { 0 };

	if (!command_options(&argc, &argv, options, 1, error))
		return false;
	if (pid && argc > 1)
		return bad_input(error, "both --pid and '%s' are given; name one", argv[1]);
	if (pid)
		return report_pid(pid, strict, json, error);
	if (!audit_context_open(&context, argc < 2 && !audit_host_only_throttles(), error))
		return false;
	context.no_exceptions = strict;
	if (argc > 1)
		return audit_named(&context, argv[1], audits, error) &&
		       report(audits, NULL, argv[1], json, error);
	unprotected = qemu_unprotected_vms(context.snapshot);
	return audit_all(&context, audits, error) && report(audits, unprotected, NULL, json, error);
}

DEFINE_COMMAND(cmd_audit, .name = "audit", .arguments = "[DOMAIN]",
	       .summary = "Read where a VM's pages really are, and check their isolation");
