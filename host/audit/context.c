// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "audit/audit.h"
#include "map/facts.h"
#include "pool/device.h"
#include "throttle/ledger.h"
#include "throttle/threat.h"

bool audit_host_only_throttles(void)
{
	return !g_file_test(CONFIG_PATH, G_FILE_TEST_EXISTS) &&
	       (ledger_exists() || threat_is_known(NULL));
}

/* The checker can keep a VM away only from those of the host's rows that the map describes. */
static char *find_map_problem(const struct map *map)
{
	g_autoptr(Facts) facts = facts_read("/");
	uint64_t address;

	if (!facts_find_unmapped(facts, map, &address))
		return NULL;
	return g_strdup_printf("the map does not describe this host's RAM at %#" PRIx64
			       "; compare it with 'zebram map detect'",
			       address);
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
	context->map_problem = find_map_problem(context->config->map);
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
