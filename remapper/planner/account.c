// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "remapper/plan.h"
#include "remapper/planner/space.h"

/* How many of the DRAM addresses in @dram lie in @rows. */
static uint64_t bytes_in_rows(const struct map *map, const struct extent_list *dram,
			      const struct rowset *rows)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < dram->count; i++) {
		uint64_t end = dram->at[i].start + dram->at[i].bytes;

		for (uint64_t at = dram->at[i].start, next; at < end; at = next) {
			uint64_t row = map_row_of(map, at);

			next = min_u64(end, (row + 1) * map_row_bytes(map));
			if (rowset_has(rows, row))
				bytes += next - at;
		}
	}
	return bytes;
}

static int account(const struct layout *layout, unsigned int fence_rows,
		   struct plan_accounts *accounts, struct remap_error *error)
{
	struct extent_list pool __cleanup(extent_list_free) = { 0 };
	struct space space __cleanup(space_free) = { 0 };
	const struct map *map = layout->map;
	uint64_t clear_of_domains, near_domains;
	int err;

	err = space_init(&space, map, fence_rows);
	if (!err)
		err = extents_to_dram(map, &layout->pool, &pool, error);
	if (!err)
		err = space_exclude_domains(&space, layout->domains, layout->domain_count, error);
	if (err)
		return err;
	clear_of_domains = bytes_in_rows(map, &pool, &space.free);
	accounts->pool = extent_list_bytes(&pool);
	near_domains = accounts->pool - clear_of_domains;
	accounts->fence = near_domains - min_u64(near_domains, accounts->safe + accounts->guard);
	err = space_exclude_host(&space, &layout->pool, error);
	accounts->free = rowset_count(&space.free) * map_row_bytes(map);
	accounts->edge = clear_of_domains - accounts->free;
	return err;
}

int plan_account(const struct layout *layout, unsigned int fence_rows,
		 struct plan_accounts *accounts, struct remap_error *error)
{
	int err;

	*accounts = (struct plan_accounts){ 0 };
	for (size_t i = 0; i < layout->domain_count; i++) {
		accounts->safe += extent_list_bytes(&layout->domains[i].safe);
		accounts->guard += extent_list_bytes(&layout->domains[i].guard);
	}
	err = account(layout, fence_rows, accounts, error);
	return err == -ENOMEM ? remap_fail(error, ENOMEM, "out of memory") : err;
}

static void mark(uint8_t *kinds, const struct rowset *rows, enum plan_kind kind)
{
	rowset_for_each(row, rows)
		kinds[row] = kind;
}

int plan_survey(const struct layout *layout, unsigned int fence_rows, uint8_t *kinds,
		struct remap_error *error)
{
	struct rowset pooled __cleanup(rowset_free) = { 0 };
	struct space space __cleanup(space_free) = { 0 };
	const struct map *map = layout->map;
	int err;

	err = space_init(&space, map, fence_rows);
	if (!err)
		err = rowset_init(&pooled, map);
	if (!err)
		err = rowset_add_filled(&pooled, map, &layout->pool, error);
	if (!err)
		err = space_exclude_domains(&space, layout->domains, layout->domain_count, error);
	if (!err) {
		mark(kinds, &pooled, PLAN_FENCE);
		rowset_intersect(&pooled, &space.free);
		mark(kinds, &pooled, PLAN_EDGE);
		err = space_exclude_host(&space, &layout->pool, error);
		mark(kinds, &space.free, PLAN_FREE);
	}
	return err == -ENOMEM ? remap_fail(error, ENOMEM, "out of memory") : err;
}
