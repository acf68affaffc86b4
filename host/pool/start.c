// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "pool/growth.h"
#include "pool/start.h"

/* The size that is suggested for a larger pool is a round one. */
#define LARGE_POOL_BYTES (32 * GIB)
#define SMALL_POOL_UNIT (32 * MIB)

void start_clear(struct start *start)
{
	g_clear_pointer(&start->domain, placement_free);
	g_clear_pointer(&start->store.placement, placement_free);
}

bool start_check_pool(const struct snapshot *snapshot, const struct config *config, GError **error)
{
	if (!snapshot_check_map(snapshot, config->map_identity, error))
		return false;
	if (!snapshot->pool_bytes)
		return refuse(error, "no pool is reserved; run 'zebram pool reserve'");
	return true;
}

struct domain_request start_raise_guard_rows(const struct domain_request *request,
					     const struct config *config)
{
	struct domain_request raised = *request;

	if (request->policy == LAYOUT_ZEBRA)
		raised.guard_rows = map_guard_rows(config->map, request->guard_rows);
	return raised;
}

bool start_describe(const struct domain_request *request, const struct placement *placement,
		    const struct config *config, struct zebram_domain *info, GError **error)
{
	const struct label label = {
		.policy = request->policy,
		.guard_rows = request->guard_rows,
		.fence_rows = request->fence_rows,
		.vm = (char *)request->vm,
		.map = config->map_identity,
	};
	g_autofree char *text = label_format(&label);

	*info = (struct zebram_domain){
		.regions = (uintptr_t)placement->regions->data,
		.nr_regions = placement->regions->len,
		.extents = (uintptr_t)placement->extents->data,
		.nr_extents = placement->extents->len,
	};
	g_strlcpy(info->name, request->name, sizeof(info->name));
	if (g_strlcpy(info->label, text, sizeof(info->label)) >= sizeof(info->label))
		return bad_input(error, "the VM's name is too long to record; shorten it");
	return true;
}

static struct domain *enter(const struct domain_request *request, const struct placement *placement,
			    struct snapshot *snapshot, const struct config *config, GError **error)
{
	struct zebram_domain info;

	if (!start_describe(request, placement, config, &info, error))
		return NULL;
	info.id = snapshot_unused_id(snapshot);
	return snapshot_add(snapshot, &info, error);
}

static bool add_tables(struct store_choice *choice, const struct domain_request *request,
		       struct domain *domain, struct snapshot *snapshot,
		       const struct config *config, GError **error)
{
	int node = snapshot_node_of(snapshot, domain);

	if (!tables_choose_store(request, node, snapshot, config->map, choice, error))
		return false;
	if (choice->placement &&
	    !enter(&choice->request, choice->placement, snapshot, config, error))
		return false;
	for (unsigned int i = 0; i < snapshot->stores->len; i++) {
		const struct domain *store = snapshot->stores->pdata[i];

		if (!store->dying && !strcmp(store->name, choice->name))
			domain->store_id = store->id;
	}
	domain->table_quota = tables_quota(request);
	return true;
}

static const struct domain *plan(struct start *start, const struct domain_request *request,
				 struct snapshot *snapshot, const struct config *config,
				 GError **error)
{
	struct domain *domain;

	start->domain = place_domain(request, snapshot, config->map, error);
	if (!start->domain)
		return NULL;
	domain = enter(request, start->domain, snapshot, config, error);
	if (!domain)
		return NULL;
	if (add_tables(&start->store, request, domain, snapshot, config, error))
		return domain;
	snapshot_remove(snapshot, domain);
	return NULL;
}

/* @pool takes the place of that of @snapshot for the time of the call. */
static bool would_fit(const struct domain_request *request, struct snapshot *snapshot,
		      const struct config *config, GArray *pool)
{
	GArray *real = snapshot_exchange_pool(snapshot, pool);
	struct domain_request estimate = *request;
	g_auto(Start) start = { 0 };
	const struct domain *domain;

	estimate.estimate = true;
	domain = plan(&start, &estimate, snapshot, config, NULL);
	if (domain)
		snapshot_remove(snapshot, domain);
	snapshot_exchange_pool(snapshot, real);
	return domain;
}

/*
 * A size of the pool at which @request would fit, or 0 if the map has too few rows. Each try
 * costs a plan while other starts wait, so each adds half as much again as the last.
 */
static uint64_t sufficient_bytes(const struct domain_request *request, struct snapshot *snapshot,
				 const struct config *config)
{
	uint64_t unit = snapshot->pool_bytes < LARGE_POOL_BYTES ? SMALL_POOL_UNIT : GIB;
	uint64_t more = domain_request_bytes(request) / 8;

	for (;; more += more / 2) {
		uint64_t bytes = ((snapshot->pool_bytes + more) / unit + 1) * unit;
		g_autoptr(GArray) pool = growth_imagine(snapshot, config->map, bytes);

		if (!pool)
			return 0;
		if (would_fit(request, snapshot, config, pool))
			return bytes;
		more = bytes - snapshot->pool_bytes;
	}
}

static char *size_argument(uint64_t bytes)
{
	if (!bytes)
		return g_strdup("SIZE");
	if (bytes % GIB)
		return g_strdup_printf("%juM", (uintmax_t)(bytes / MIB));
	return g_strdup_printf("%juG", (uintmax_t)(bytes / GIB));
}

/* This comes after the plan has been taken back, so that "free" is what 'zebram pool' shows. */
static void add_remedy(GError *cause, const struct domain_request *request,
		       struct snapshot *snapshot, const struct config *config)
{
	g_autofree char *size = size_argument(sufficient_bytes(request, snapshot, config));
	g_autofree char *pool = snapshot_describe_pool(snapshot, config);
	g_autofree char *message = cause->message;
	const char *dying = "";

	for (unsigned int i = 0; i < snapshot->domains->len; i++)
		if (((const struct domain *)snapshot->domains->pdata[i])->dying)
			dying = ", end what holds the dying domains in 'zebram domain list'";
	cause->message = g_strdup_printf(
		"%s (the whole pool has %s); stop a VM%s, or grow the pool with 'zebram pool reserve --size %s --save'",
		message, pool, dying, size);
}

const struct domain *start_plan(struct start *start, const struct domain_request *request,
				struct snapshot *snapshot, const struct config *config,
				GError **error)
{
	const struct domain_request raised = start_raise_guard_rows(request, config);
	GError *cause = NULL;
	const struct domain *domain = plan(start, &raised, snapshot, config, &cause);

	if (domain)
		return domain;
	if (cause->domain == PLACE_NO_ROOM && !request->estimate)
		add_remedy(cause, &raised, snapshot, config);
	g_propagate_error(error, cause);
	return NULL;
}
