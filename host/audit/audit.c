// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "audit/audit.h"
#include "audit/frames.h"
#include "core/size.h"
#include "libvirt/qemu.h"
#include "pool/device.h"
#include "prefetch/flag.h"
#include "throttle/ledger.h"
#include "throttle/plan.h"

typedef struct layout_domain Seen;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Seen, layout_domain_free)

void audit_problem(Audit *audit, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(audit->problems, g_strdup_vprintf(format, args));
	va_end(args);
}

void audit_gap(Audit *audit, const char *name, uint64_t bytes)
{
	struct audit_gap gap = { g_strdup(name), bytes };

	g_array_append_val(audit->uncovered, gap);
}

static void gap_clear(void *gap)
{
	g_free(((struct audit_gap *)gap)->name);
}

static Audit *audit_new(const char *title, const struct domain *domain)
{
	Audit *audit = g_new0(Audit, 1);

	audit->title = g_strdup(title);
	audit->domain = domain;
	audit->hardened = domain;
	audit->pids = g_array_new(false, false, sizeof(pid_t));
	audit->uncovered = g_array_new(false, false, sizeof(struct audit_gap));
	g_array_set_clear_func(audit->uncovered, gap_clear);
	audit->problems = g_ptr_array_new_with_free_func(g_free);
	return audit;
}

void audit_free(Audit *audit)
{
	g_ptr_array_unref(audit->problems);
	g_array_unref(audit->uncovered);
	g_array_unref(audit->pids);
	g_free(audit->title);
	g_free(audit);
}

static bool collect_frames(Audit *audit, const Users *users, pid_t pid, const GPtrArray *mappings,
			   Seen *seen, GError **error)
{
	for (unsigned int i = 0; i < mappings->len; i++) {
		const char *owner = users_domain_of(users, mappings->pdata[i]);

		if (!owner)
			continue;
		if (!audit->domain || !g_str_equal(owner, audit->domain->name))
			audit_problem(audit, "process %d maps a file of domain %s; stop it", pid,
				      owner);
		else if (!frames_collect(audit, pid, mappings->pdata[i], seen, error))
			return false;
	}
	return true;
}

static bool add_process(Audit *audit, const struct audit_context *context, pid_t pid, Seen *seen,
			GError **error)
{
	g_autoptr(GPtrArray) mappings = process_mappings(pid, true, error);
	g_auto(GStrv) arguments = process_arguments(pid);
	uint64_t ram = qemu_ram_bytes(arguments), found = audit->safe_pages;

	if (!mappings || !collect_frames(audit, context->users, pid, mappings, seen, error))
		return false;
	g_array_append_val(audit->pids, pid);
	found = (audit->safe_pages - found) * FRAME_BYTES;
	if (found < ram)
		audit_problem(audit, "%s of its %s of RAM is not in safe rows", human(ram - found),
			      human(ram));
	/* The others are servers, such as virtiofsd, whose own memory the guest cannot map. */
	if (!ram && pid != audit->qemu)
		return true;
	audit->qemu = pid;
	audit->no_prefetch = prefetch_is_flagged(pid);
	blocks_report(audit, context, mappings);
	return true;
}

char *audit_verdict(const Audit *audit)
{
	GString *verdict;

	if (audit->problems->len)
		return g_strdup("NOT ISOLATED");
	verdict = g_string_new("isolated");
	if (audit->virtual_rows)
		g_string_append(verdict, ", " CONFIG_VIRTUAL_VERDICT);
	if (audit->excused_bytes)
		g_string_append_printf(verdict, ", except for %s that --allow-uncovered accepts",
				       human(audit->excused_bytes));
	return g_string_free(verdict, false);
}

static void add_risks(Audit *audit, const struct audit_context *context)
{
	const struct label *label = &audit->domain->label;

	if (label->policy == LAYOUT_FENCED)
		audit_gap(audit, "hammering inside the VM, with the fenced policy", 0);
	else if (label->guard_rows < 2)
		audit_gap(audit, "Half-Double inside the VM, below 2 guard rows", 0);
	if (label->fence_rows < 2)
		audit_gap(audit, "Half-Double between owners, below 2 fence rows", 0);
	if (context->layout->map->row_span)
		audit_gap(audit, "a false row-span: the fences rest on the operator's statement",
			  0);
}

Audit *audit_domain(const struct audit_context *context, const struct domain *domain,
		    GError **error)
{
	const char *vm = domain->label.vm;
	g_autoptr(Audit) audit = audit_new(vm ?: domain->name, domain);
	const GArray *pids = users_of(context->users, domain->name);
	pid_t qemu = vm ? qemu_pid(vm) : domain->holder;
	g_auto(Seen) seen = { 0 };

	if (context->map_problem)
		audit_problem(audit, "%s", context->map_problem);
	audit->virtual_rows = context->config->virtual_rows;
	audit->qemu = qemu;
	/* QEMU is audited even if it maps nothing of its domain, since it must then fail. */
	if (qemu && !add_process(audit, context, qemu, &seen, error))
		return NULL;
	for (unsigned int i = 0; pids && i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);

		if (pid != qemu && !add_process(audit, context, pid, &seen, error))
			return NULL;
	}
	if (audit->stray_pages)
		audit_problem(audit, "%" PRIu64 " pages are not the frames that the module gave it",
			      audit->stray_pages);
	if (!frames_check(audit, context, &seen, error))
		return NULL;
	add_risks(audit, context);
	if (!tables_report(audit, context, error))
		return NULL;
	return g_steal_pointer(&audit);
}

Audit *audit_vm(const struct audit_context *context, const char *vm, GError **error)
{
	const struct domain *domain = qemu_domain(context->snapshot, vm);
	g_autoptr(Audit) audit = NULL;

	if (domain)
		return audit_domain(context, domain, error);
	audit = audit_new(vm, NULL);
	audit->hardened = qemu_has_policy_none(vm);
	audit_problem(
		audit, "%s, define it and restart it",
		audit->hardened
			? "it is hardened with --policy none, which gives it no domain; for fences, harden it with another policy"
			: "it has no domain; pass its XML through 'zebram harden'");
	audit->qemu = qemu_pid(vm);
	if (!add_process(audit, context, audit->qemu, NULL, error) ||
	    !tables_report(audit, context, error))
		return NULL;
	return g_steal_pointer(&audit);
}

bool audit_host_only_throttles(void)
{
	return !g_file_test(CONFIG_PATH, G_FILE_TEST_EXISTS) &&
	       (ledger_exists() || threat_is_known(NULL));
}

static char *find_map_problem(const struct config *config)
{
	g_autoptr(GError) error = NULL;

	if (config_check_host(config, &error))
		return NULL;
	return g_strdup(error->message);
}

bool audit_context_open(struct audit_context *context, bool need_module, GError **error)
{
	if (geteuid())
		return refuse(error, "an audit reads physical addresses; run it as root");
	context->users = users_find();
	if (!need_module && !device_present())
		return true;
	context->snapshot = snapshot_take(error);
	if (!context->snapshot || !context->snapshot->domains->len)
		return context->snapshot;
	context->config = config_load(NULL, error);
	if (!context->config ||
	    !snapshot_check_map(context->snapshot, context->config->map_identity, error))
		return false;
	context->layout = snapshot_layout(context->snapshot, context->config->map);
	context->map_problem = find_map_problem(context->config);
	return true;
}

void audit_context_clear(struct audit_context *context)
{
	g_clear_pointer(&context->map_problem, g_free);
	g_clear_pointer(&context->users, users_free);
	g_clear_pointer(&context->snapshot, snapshot_free);
	g_clear_pointer(&context->config, config_free);
}

bool audit_all(const struct audit_context *context, GPtrArray *audits, GError **error)
{
	for (unsigned int i = 0; context->snapshot && i < context->snapshot->domains->len; i++) {
		const struct domain *domain = context->snapshot->domains->pdata[i];
		Audit *audit;

		if (domain->dying)
			continue;
		audit = audit_domain(context, domain, error);
		if (!audit)
			return false;
		g_ptr_array_add(audits, audit);
	}
	return true;
}
