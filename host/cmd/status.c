// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "audit/audit.h"
#include "cmd/command.h"
#include "cmd/report.h"
#include "core/json.h"
#include "core/size.h"
#include "libvirt/defined.h"
#include "libvirt/qemu.h"
#include "libvirt/reverts.h"
#include "pool/config.h"
#include "pool/device.h"
#include "prefetch/flag.h"
#include "throttle/survey.h"

struct status {
	AuditContext context;
	GPtrArray *audits; /* of the living domains; fewer if the audit could not run */
	GPtrArray *unprotected, *reverted, *defined;
	Verdicts *verdicts;
};

static const Audit *audit_of(const struct status *status, const struct domain *domain)
{
	for (unsigned int i = 0; i < status->audits->len; i++) {
		const Audit *audit = status->audits->pdata[i];

		if (audit->domain == domain)
			return audit;
	}
	return NULL;
}

static void add_domain(json_object *entry, const struct domain *domain, const Audit *audit)
{
	json_set_text(entry, "name", domain->name);
	json_set_text(entry, "vm", domain->label.vm);
	json_set_text(entry, "state", domain_state(domain, "running"));
	json_set_text(entry, "policy", layout_policy_name(domain->label.policy));
	json_set_number(entry, "guard_rows", domain->label.guard_rows);
	json_set_number(entry, "fence_rows", domain->label.fence_rows);
	json_set_number(entry, "safe_bytes", domain->safe_bytes);
	json_set_number(entry, "guard_bytes", domain->guard_bytes);
	json_set_number(entry, "table_pages", domain->table_pages);
	json_set_bool(entry, "isolated", audit && !audit->problems->len);
	json_set_number(entry, "allowed_uncovered_bytes", audit ? audit->excused_bytes : 0);
	json_set_bool(entry, "no_prefetch", audit && audit->no_prefetch);
}

/* What a shut-off VM would start with, or NULL for no protection. */
static const char *defined_policy(const char *name, const struct config *config)
{
	static const char *const names[] = { "zebra", "fenced", "none" };
	g_autoptr(vm_t) vm = defined_read(name);

	if (vm && vm->metadata)
		return names[vm->settings.policy];
	if (!config || config->unhardened.action != UNHARDENED_FENCE)
		return NULL;
	return config->unhardened.guard_rows ? "zebra" : "fenced";
}

static void add_defined(json_object *report, const struct status *status,
			const struct config *config)
{
	json_object *shut_off = json_set_array(report, "shut_off");
	json_object *differing = json_set_array(report, "needs_restart");

	for (unsigned int i = 0; i < status->defined->len; i++) {
		const char *name = status->defined->pdata[i];
		json_object *entry;

		if (defined_differs(name))
			json_append_text(differing, name);
		if (qemu_pid(name))
			continue;
		entry = json_append_object(shut_off);
		json_set_text(entry, "vm", name);
		json_set_text(entry, "policy", defined_policy(name, config));
	}
}

static void print_json(const struct status *status, const struct config *config)
{
	const struct snapshot *snapshot = status->context.snapshot;
	g_autoptr(json_object) report = json_object_new_object();
	struct plan_accounts accounts;
	json_object *list;

	json_set_bool(report, "module", snapshot);
	json_set_text(report, "map", config ? config->map_spec : NULL);
	json_set_number(report, "pool_bytes", snapshot ? snapshot->pool_bytes : 0);
	json_set_number(report, "unowned_bytes", snapshot ? snapshot->unowned_bytes : 0);
	if (snapshot && snapshot_account(status->context.snapshot, config, &accounts))
		json_set_number(report, "free_bytes", accounts.free);
	list = json_set_array(report, "domains");
	for (unsigned int i = 0; snapshot && i < snapshot->domains->len; i++) {
		const struct domain *domain = snapshot->domains->pdata[i];

		add_domain(json_append_object(list), domain, audit_of(status, domain));
	}
	qemu_add_unprotected(report, status->unprotected);
	list = json_set_array(report, "reverted");
	for (unsigned int i = 0; i < status->reverted->len; i++)
		json_append_text(list, status->reverted->pdata[i]);
	add_defined(report, status, config);
	json_set_text(report, "unhardened",
		      config ? unhardened_action_name(&config->unhardened) : NULL);
	verdicts_add_json(status->verdicts, report);
	json_print(report);
}

#define ROW_FORMAT "%-8s %-7s %10s %10s  %-8s  %s"

static void print_domain(const struct domain *domain, const Audit *audit)
{
	g_autofree char *verdict = audit ? audit_verdict(audit) : g_strdup("not audited");
	const char *prefetch = "-";

	if (audit && audit->qemu)
		prefetch = audit->no_prefetch ? "off" : "on";
	printf(ROW_FORMAT ": %s\n", domain_state(domain, "running"),
	       layout_policy_name(domain->label.policy), human(domain->safe_bytes),
	       human(domain->guard_bytes), prefetch, domain_title(domain), verdict);
}

static void print_unprotected(const char *vm)
{
	printf(ROW_FORMAT "\n", "running", qemu_has_policy_none(vm) ? "none" : "-", "-", "-",
	       prefetch_is_flagged(qemu_pid(vm)) ? "off" : "on", vm);
}

static void print_defined(const GPtrArray *names, const struct config *config)
{
	for (unsigned int i = 0; i < names->len; i++)
		if (!qemu_pid(names->pdata[i]))
			printf(ROW_FORMAT "\n", "shut off",
			       defined_policy(names->pdata[i], config) ?: "-", "-", "-", "-",
			       (char *)names->pdata[i]);
	for (unsigned int i = 0; i < names->len; i++)
		if (defined_differs(names->pdata[i]))
			printf("%s runs with other protection than its definition has; restart it\n",
			       (char *)names->pdata[i]);
}

static void print_pool(struct snapshot *snapshot, const struct config *config)
{
	g_autofree char *text = snapshot_describe_pool(snapshot, config);

	printf("pool  %s\n", text);
}

static void print_text(const struct status *status, const struct config *config)
{
	const struct snapshot *snapshot = status->context.snapshot;

	printf("map   %s\n", config ? config->map_spec : "none; see 'zebram check'");
	if (snapshot)
		print_pool(status->context.snapshot, config);
	else
		puts("pool  none: the module is not loaded; see 'zebram check'");
	if (config && config->unhardened.action != UNHARDENED_ALLOW)
		printf("unhardened VMs: %s\n", unhardened_action_name(&config->unhardened));
	if (status->unprotected->len || status->defined->len ||
	    (snapshot && snapshot->domains->len))
		printf(ROW_FORMAT "\n", "STATE", "POLICY", "SAFE", "GUARD", "PREFETCH", "NAME");
	for (unsigned int i = 0; snapshot && i < snapshot->domains->len; i++) {
		const struct domain *domain = snapshot->domains->pdata[i];

		print_domain(domain, audit_of(status, domain));
	}
	for (unsigned int i = 0; i < status->unprotected->len; i++)
		print_unprotected(status->unprotected->pdata[i]);
	print_defined(status->defined, config);
	for (unsigned int i = 0; i < status->reverted->len; i++)
		printf("%s has lost its hardening to a snapshot, and will not start; harden it again\n",
		       (char *)status->reverted->pdata[i]);
	verdicts_print(status->verdicts);
}

typedef struct status Status;

static void status_clear(struct status *status)
{
	g_clear_pointer(&status->audits, g_ptr_array_unref);
	g_clear_pointer(&status->unprotected, g_ptr_array_unref);
	g_clear_pointer(&status->reverted, g_ptr_array_unref);
	g_clear_pointer(&status->defined, g_ptr_array_unref);
	g_clear_pointer(&status->verdicts, verdicts_free);
	audit_context_clear(&status->context);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Status, status_clear)

/* An audit that cannot run, as with a changed map, must not hide which domains there are. */
static bool audit_domains(struct status *status, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (audit_context_open(&status->context, true, &cause) &&
	    audit_all(&status->context, status->audits, &cause))
		return true;
	if (!status->context.snapshot) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	notice("%s", cause->message);
	return true;
}

static bool cmd_status(int argc, char **argv, GError **error)
{
	gboolean json = false;
	const GOptionEntry options[] = { JSON_OPTION(&json), { 0 } };
	g_autoptr(Config) config = NULL;
	g_auto(Status) status = { 0 };

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	status.audits = g_ptr_array_new_with_free_func((GDestroyNotify)audit_free);
	if (device_present() && !audit_domains(&status, error))
		return false;
	config = config_load(NULL, NULL);
	status.unprotected = qemu_unprotected_vms(status.context.snapshot);
	status.reverted = reverted_vms();
	status.defined = defined_names_in(DEFINED_FOLDER);
	status.verdicts = verdicts_take(NULL);
	if (json)
		print_json(&status, config);
	else
		print_text(&status, config);
	return true;
}

DEFINE_COMMAND(cmd_status, .name = "status",
	       .summary = "Show the map, the pool, every VM and every tenant");
