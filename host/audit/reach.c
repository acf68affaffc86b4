// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "audit/frames.h"
#include "audit/reach.h"
#include "core/size.h"
#include "cover/kvm-pages.h"
#include "node/policy.h"
#include "node/state.h"
#include "pool/device.h"

static char *name_of(const struct mapping *block)
{
	if (is_kvms_page(block->path, block->bytes))
		return g_strdup("KVM's APIC-access page");
	if (*block->path == '/')
		return g_strdup(block->path);
	return g_strdup_printf("RAM block at %#" PRIx64, block->start);
}

void blocks_report(Audit *audit, const struct audit_context *context, const GPtrArray *mappings)
{
	const struct domain *domain = audit->domain;

	for (unsigned int i = 0; i < mappings->len; i++) {
		const struct mapping *block = mappings->pdata[i];
		g_autofree char *name = NULL;

		if (!mapping_is_guests_dram(block))
			continue;
		if (domain && !g_strcmp0(users_domain_of(context->users, block), domain->name))
			continue;
		name = name_of(block);
		audit_gap(audit, name, block->bytes);
		/* A VM without a domain has failed already, for that reason. */
		if (!domain)
			continue;
		if (domain->allow_uncovered && !context->no_exceptions)
			audit->excused_bytes += block->bytes;
		else
			audit_problem(
				audit,
				"the guest can hammer the host through %s (%s); remove that device, or restart the VM",
				name, human(block->bytes));
	}
}

/* With --isolate, all that QEMU's threads allocate comes from the striped node. */
static bool on_striped_node(Audit *audit)
{
	g_autoptr(NodeState) node = NULL;
	g_autoptr(GError) error = NULL;

	if (!audit->qemu || !node_binds(node_find(NULL), audit->qemu))
		return false;
	node = node_state_load(&error);
	if (!node) {
		audit_problem(audit, "%s", error->message);
		return false;
	}
	if (node->by_state[ZEBRAM_FRAME_LOOSE].count)
		audit_gap(audit, "the striped node's loose frames, which 'zebram node' lists", 0);
	return true;
}

bool tables_report(Audit *audit, const struct audit_context *context, GError **error)
{
	const struct domain *domain = audit->domain, *store;
	bool striped = on_striped_node(audit);
	unsigned int problems;

	if (!domain) {
		audit->tables_guarded = striped;
		if (!striped)
			audit_gap(audit, "KVM's table pages and QEMU's own memory", 0);
		return true;
	}
	if (!striped)
		audit_gap(audit, "QEMU's own memory, without --isolate", 0);

	store = snapshot_store_of(context->snapshot, domain);
	if (!store) {
		audit_problem(audit,
			      "an older release made its domain, without a cover; " RELOAD_MODULE);
		return true;
	}
	/* The module gives table pages to the holder alone. */
	if (audit->qemu && audit->qemu != domain->holder) {
		audit_problem(
			audit,
			"KVM's table pages are in ordinary rows; restart QEMU with LD_PRELOAD=" ZEBRAM_COVER_LIBRARY);
		return true;
	}
	problems = audit->problems->len;
	if (!frames_check_store(audit, context, store, error))
		return false;
	audit->table_pages = domain->table_pages;
	if (store->label.policy == LAYOUT_ZEBRA)
		audit->tables_guarded = audit->problems->len == problems;
	else
		audit_gap(audit, "hammering between table pages, which a stated map only fences",
			  0);
	return true;
}
