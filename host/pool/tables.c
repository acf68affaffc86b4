// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/size.h"
#include "pool/place.h"

/* A table of the lowest level maps this much. */
#define BYTES_A_TABLE (2 * MIB)
#define ENTRIES_A_TABLE 512
/* For the top tables, for devices' registers, and for the ends of memory slots. */
#define SPARE_TABLES 256

/* A flip in a table gives a guest the host, so a store must also stand up to Half-Double. */
#define STORE_GUARD_ROWS 2
/* A new store has room for further VMs, so that a full pool needs only a few sets of fences. */
#define POOL_BYTES_A_STORE_BYTE 1024
#define MIN_STORE_BYTES (4 * MIB)

/*
 * We assume 4 KiB pages, since KVM splits huge ones for a migration. Memory counts twice:
 * KVM builds new tables before it has freed the old when the memory slots change, and it
 * maps memory again for a guest's own guests. Padding and devices' memory count once.
 */
uint32_t tables_quota(const struct domain_request *request)
{
	uint64_t memory = domain_request_bytes(request) + request->guard_bytes;
	uint64_t tables = (2 * memory + domain_padding_bytes(request) + request->foreign_bytes) /
			  BYTES_A_TABLE;

	tables += tables / ENTRIES_A_TABLE + SPARE_TABLES;
	return MIN(tables * MAX(request->table_factor, 1), UINT32_MAX);
}

/* A stated map does not say where rows begin, so there a store has only its fences. */
static struct domain_request store_for(const struct domain_request *vm, const struct map *map)
{
	struct domain_request store = { .policy = LAYOUT_FENCED, .fence_rows = vm->fence_rows };

	store.estimate = vm->estimate;
	if (!map->row_span) {
		store.policy = LAYOUT_ZEBRA;
		store.guard_rows = MAX(vm->guard_rows, STORE_GUARD_ROWS);
	}
	return store;
}

static uint64_t pages_left(const struct snapshot *snapshot, const struct domain *store)
{
	uint64_t pages = store->safe_bytes / FRAME_BYTES;

	for (unsigned int i = 0; i < snapshot->domains->len; i++) {
		const struct domain *user = snapshot->domains->pdata[i];

		if (user->store_id == store->id)
			pages -= user->table_quota;
	}
	return pages;
}

static bool use_existing(const struct snapshot *snapshot, int node, uint32_t quota,
			 struct store_choice *choice)
{
	for (unsigned int i = 0; i < snapshot->stores->len; i++) {
		const struct domain *store = snapshot->stores->pdata[i];

		if (store->dying || pages_left(snapshot, store) < quota)
			continue;
		if (store->label.guard_rows < choice->request.guard_rows ||
		    store->label.fence_rows < choice->request.fence_rows)
			continue;
		if (node != ZEBRAM_ANY_NODE && snapshot_node_of(snapshot, store) != node)
			continue;
		g_strlcpy(choice->name, store->name, sizeof(choice->name));
		return true;
	}
	return false;
}

static bool plan_new(struct snapshot *snapshot, const struct map *map, int node, uint64_t bytes,
		     struct store_choice *choice, GError **error)
{
	unsigned int number = 0;

	do
		g_snprintf(choice->name, sizeof(choice->name), "zebram-tables-%u", number++);
	while (snapshot_name_is_taken(snapshot, choice->name));
	choice->file = (struct domain_file){ "tables", bytes, node, ZEBRAM_REGION_TABLES };
	choice->request.name = choice->name;
	choice->request.files = &choice->file;
	choice->request.nr_files = 1;
	choice->placement = place_domain(&choice->request, snapshot, map, error);
	return choice->placement;
}

bool tables_choose_store(const struct domain_request *vm, int node, struct snapshot *snapshot,
			 const struct map *map, struct store_choice *choice, GError **error)
{
	uint32_t quota = tables_quota(vm);
	uint64_t needed = quota * FRAME_BYTES;
	uint64_t more = snapshot->pool_bytes / POOL_BYTES_A_STORE_BYTE / FRAME_BYTES * FRAME_BYTES;

	*choice = (struct store_choice){ .request = store_for(vm, map) };
	if (use_existing(snapshot, node, quota, choice))
		return true;
	if (plan_new(snapshot, map, node, MAX(needed + more, MIN_STORE_BYTES), choice, NULL))
		return true;
	/* Tables on another node are slower to walk, which is better than no start. */
	if (use_existing(snapshot, ZEBRAM_ANY_NODE, quota, choice))
		return true;
	if (plan_new(snapshot, map, ZEBRAM_ANY_NODE, needed, choice, error))
		return true;
	g_prefix_error(error, "for KVM's table pages, ");
	return false;
}
