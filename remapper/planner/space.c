// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "remapper/planner/space.h"

int space_init(struct space *space, const struct map *map, unsigned int fence_rows)
{
	*space = (struct space){ map, neighbours_new(map), .fence_rows = fence_rows };
	if (!space->neighbours || rowset_init(&space->free, map) ||
	    rowset_init(&space->scratch, map))
		return -ENOMEM;
	rowset_add_range(&space->free, 0, map_rows(map));
	return 0;
}

void space_free(struct space *space)
{
	free(space->neighbours);
	rowset_free(&space->free);
	rowset_free(&space->scratch);
}

/* A row counts as the host's if even one of its frames lies outside the pool. */
int space_exclude_host(struct space *space, const struct extent_list *pool,
		       struct remap_error *error)
{
	struct rowset pooled __cleanup(rowset_free) = { 0 };
	struct rowset *host = &space->scratch;
	int err;

	err = rowset_init(&pooled, space->map);
	if (!err)
		err = rowset_add_filled(&pooled, space->map, pool, error);
	if (err)
		return err;
	rowset_add_range(host, 0, map_rows(space->map));
	rowset_subtract(host, &pooled);
	neighbours_fence_off(space->neighbours, host, map_fence(space->map, space->fence_rows),
			     &space->free);
	return 0;
}

int space_exclude_domains(struct space *space, const struct layout_domain *domains, size_t count,
			  struct remap_error *error)
{
	struct rowset *owned = &space->scratch;

	for (size_t i = 0; i < count; i++) {
		const struct layout_domain *domain = &domains[i];
		int err;

		if (domain->fence_rows > LAYOUT_MAX_DISTANCE)
			return remap_fail(
				error, EINVAL,
				"a domain has %u fence rows, over the limit of %d; destroy it",
				domain->fence_rows, LAYOUT_MAX_DISTANCE);
		rowset_clear(owned);
		err = rowset_add_touched(owned, space->map, &domain->safe, error);
		if (!err)
			err = rowset_add_touched(owned, space->map, &domain->guard, error);
		if (err)
			return err;
		neighbours_fence_off(
			space->neighbours, owned,
			map_fence(space->map, max_u64(space->fence_rows, domain->fence_rows)),
			&space->free);
	}
	return 0;
}
