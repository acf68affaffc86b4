// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "audit/blocks.h"
#include "core/size.h"
#include "cover/kvm-pages.h"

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
		if (domain->allow_uncovered && !context->strict)
			audit->excused_bytes += block->bytes;
		else
			audit_problem(
				audit,
				"the guest can hammer the host through %s (%s); remove that device, or restart the VM",
				name, human(block->bytes));
	}
}
