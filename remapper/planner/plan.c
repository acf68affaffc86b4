// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "remapper/plan.h"
#include "remapper/planner/region.h"
#include "remapper/planner/space.h"
#include "remapper/planner/stripes.h"

#define HUGE_PAGE_BYTES BIT(21)

struct planner {
	struct space space;
	struct rowset open; /* the free rows where the request allows it to be */
	struct rowset safe, guard;
};

static void planner_free(struct planner *planner)
{
	space_free(&planner->space);
	rowset_free(&planner->open);
	rowset_free(&planner->safe);
	rowset_free(&planner->guard);
}

static int check_request(const struct map *map, const struct plan_request *request,
			 struct remap_error *error)
{
	bool zebra = request->policy == LAYOUT_ZEBRA;

	if (!request->safe_bytes || request->safe_bytes % BIT(MAP_FRAME_BITS))
		return remap_fail(error, EINVAL, "the size must be a positive multiple of 4K");
	if (request->fence_rows > LAYOUT_MAX_DISTANCE)
		return remap_fail(error, EINVAL, "fence-rows must be from 0 to %d",
				  LAYOUT_MAX_DISTANCE);
	if (zebra && (!request->guard_rows || request->guard_rows > LAYOUT_MAX_DISTANCE))
		return remap_fail(
			error, EINVAL,
			"guard-rows must be from 1 to %d; for none, use the fenced policy",
			LAYOUT_MAX_DISTANCE);
	if (zebra && map->row_span)
		return remap_fail(
			error, EINVAL,
			"a stated map does not say where rows begin, so it cannot stripe them; use the fenced policy, or a measured map");
	if (!zebra && request->guard_bytes)
		return remap_fail(
			error, EINVAL,
			"a fenced domain has no guard rows; use the zebra policy for them");
	return 0;
}

/* Any number of rows too large for the map comes out as one too many. */
static uint32_t rows_for(const struct map *map, uint64_t bytes)
{
	return min_u64(DIV_ROUND_UP(bytes, map_row_bytes(map)), map_rows(map) + 1);
}

static int find_open(struct planner *planner, const struct plan_request *request,
		     struct remap_error *error)
{
	const struct space *space = &planner->space;
	int err;

	if (!request->within) {
		rowset_copy(&planner->open, &space->free);
		return 0;
	}
	rowset_clear(&planner->open);
	err = rowset_add_filled(&planner->open, space->map, request->within, error);
	rowset_intersect(&planner->open, &space->free);
	return err;
}

/* The rows that make up a huge page, if any do. */
static unsigned int run_rows(const struct map *map)
{
	if (HUGE_PAGE_BYTES % map_row_bytes(map))
		return 1;
	return min_u64(HUGE_PAGE_BYTES / map_row_bytes(map), WORD_ROWS);
}

static int choose_fenced(struct planner *planner, const struct plan_request *request,
			 uint64_t *fits)
{
	const struct map *map = planner->space.map;
	uint32_t rows = rows_for(map, request->safe_bytes);

	rowset_clear(&planner->guard);
	if (region_choose(&planner->safe, &planner->open, planner->space.neighbours, rows,
			  run_rows(map), map_fence(map, request->fence_rows)))
		return -ENOMEM;
	*fits = rowset_count(&planner->safe) * map_row_bytes(map);
	return *fits < request->safe_bytes ? -ENOSPC : 0;
}

static int choose_zebra(struct planner *planner, const struct plan_request *request, uint64_t *fits)
{
	const struct map *map = planner->space.map;
	const struct stripes stripes = {
		.distance = request->guard_rows,
		.safe_rows = rows_for(map, request->safe_bytes),
		.guard_rows = rows_for(map, request->guard_bytes),
		.safe = &planner->safe,
		.guard = &planner->guard,
	};
	int err = stripes_place(&stripes, map, planner->space.neighbours, &planner->open);

	if (err == -ENOSPC) {
		uint64_t share = (unsigned __int128)rowset_count(&planner->open) *
				 request->safe_bytes /
				 ((unsigned __int128)request->safe_bytes + request->guard_bytes);

		*fits = min_u64(rowset_count(&planner->safe), share) * map_row_bytes(map);
	}
	return err;
}

/* What is cut off stays unused, since no other owner can have part of the row. */
static void cut_to(struct extent_list *list, uint64_t bytes)
{
	size_t kept = 0;

	for (; kept < list->count && bytes; kept++) {
		list->at[kept].bytes = min_u64(list->at[kept].bytes, bytes);
		bytes -= list->at[kept].bytes;
	}
	list->count = kept;
}

static int place(struct planner *planner, const struct plan_request *request,
		 struct layout_domain *domain, struct plan_failure *failure)
{
	const struct map *map = planner->space.map;
	bool zebra = request->policy == LAYOUT_ZEBRA;
	int err;

	err = find_open(planner, request, &failure->error);
	if (!err && zebra)
		err = choose_zebra(planner, request, &failure->fits);
	else if (!err)
		err = choose_fenced(planner, request, &failure->fits);
	if (!err)
		err = rowset_to_extents(&planner->safe, map, &domain->safe);
	if (!err)
		err = rowset_to_extents(&planner->guard, map, &domain->guard);

	domain->policy = request->policy;
	domain->guard_rows = zebra ? request->guard_rows : 0;
	domain->fence_rows = request->fence_rows;
	cut_to(&domain->safe, request->safe_bytes);
	return err;
}

/*
 * Places the requests from failure->request on, for as long as they have the
 * same fence rows and can therefore share one survey of the free rows.
 */
static int place_alike(const struct layout *layout, const struct plan_request *requests,
		       size_t count, struct layout_domain *domains, struct plan_failure *failure)
{
	unsigned int fence_rows = requests[failure->request].fence_rows;
	struct planner planner __cleanup(planner_free) = { 0 };
	struct remap_error *error = &failure->error;
	const struct map *map = layout->map;
	struct space *space = &planner.space;
	int err;

	if (space_init(space, map, fence_rows) || rowset_init(&planner.open, map) ||
	    rowset_init(&planner.safe, map) || rowset_init(&planner.guard, map))
		return -ENOMEM;
	err = space_exclude_host(space, &layout->pool, error);
	if (!err)
		err = space_exclude_domains(space, layout->domains, layout->domain_count, error);
	if (!err)
		err = space_exclude_domains(space, domains, failure->request, error);
	for (size_t i = failure->request; !err && i < count && requests[i].fence_rows == fence_rows;
	     i++) {
		err = place(&planner, &requests[i], &domains[i], failure);
		if (!err)
			err = space_exclude_domains(space, &domains[i], 1, error);
		if (!err)
			failure->request++;
	}
	return err;
}

int plan_domains(const struct layout *layout, const struct plan_request *requests, size_t count,
		 struct layout_domain *domains, struct plan_failure *failure)
{
	int err = 0;

	*failure = (struct plan_failure){ 0 };
	for (size_t i = 0; i < count; i++)
		domains[i] = (struct layout_domain){ 0 };
	for (; failure->request < count; failure->request++)
		if (check_request(layout->map, &requests[failure->request], &failure->error))
			return -EINVAL;
	for (failure->request = 0; failure->request < count && !err;)
		err = place_alike(layout, requests, count, domains, failure);
	if (err == -ENOMEM)
		remap_explain(&failure->error, "out of memory");
	if (err == -ENOSPC)
		remap_explain(&failure->error,
			      "the pool is too small; enlarge it, or ask for less memory");
	for (size_t i = 0; err && i < count; i++)
		layout_domain_free(&domains[i]);
	return err;
}

int plan_domain(const struct layout *layout, const struct plan_request *request,
		struct layout_domain *domain, struct plan_failure *failure)
{
	return plan_domains(layout, request, 1, domain, failure);
}
