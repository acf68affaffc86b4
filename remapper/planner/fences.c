// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "remapper/fences.h"
#include "remapper/planner/neighbours.h"

#define RINGS 3

static const unsigned int ring_distances[RINGS] = { 1, 2, LAYOUT_MAX_DISTANCE };

struct rings {
	struct neighbours *neighbours;
	struct rowset owned;	     /* the rows of one domain */
	struct rowset left;	     /* those that no domain fills, and that are not yet listed */
	struct rowset beyond[RINGS]; /* those further from every domain than the ring */
};

static void rings_free(struct rings *rings)
{
	free(rings->neighbours);
	rowset_free(&rings->owned);
	rowset_free(&rings->left);
	for (unsigned int i = 0; i < RINGS; i++)
		rowset_free(&rings->beyond[i]);
}

static int fill(struct rowset *set, const struct map *map)
{
	if (rowset_init(set, map))
		return -ENOMEM;
	rowset_add_range(set, 0, map_rows(map));
	return 0;
}

static int rings_init(struct rings *rings, const struct map *map)
{
	rings->neighbours = neighbours_new(map);
	if (!rings->neighbours || rowset_init(&rings->owned, map) || fill(&rings->left, map))
		return -ENOMEM;
	for (unsigned int i = 0; i < RINGS; i++)
		if (fill(&rings->beyond[i], map))
			return -ENOMEM;
	return 0;
}

static int add_domain(struct rings *rings, const struct map *map,
		      const struct layout_domain *domain, struct remap_error *error)
{
	int err;

	rowset_clear(&rings->owned);
	err = rowset_add_filled(&rings->owned, map, &domain->safe, error);
	if (!err)
		err = rowset_add_filled(&rings->owned, map, &domain->guard, error);
	rowset_subtract(&rings->left, &rings->owned);
	if (!err)
		err = rowset_add_touched(&rings->owned, map, &domain->safe, error);
	if (!err)
		err = rowset_add_touched(&rings->owned, map, &domain->guard, error);
	for (unsigned int i = 0; !err && i < RINGS; i++)
		neighbours_fence_off(rings->neighbours, &rings->owned,
				     map_fence(map, min_u64(ring_distances[i], domain->fence_rows)),
				     &rings->beyond[i]);
	return err;
}

/* A ring is sorted by itself, so that neighbouring rows join but the rings stay in order. */
static int list_ring(struct rings *rings, unsigned int ring, const struct map *map,
		     struct extent_list *fences)
{
	struct extent_list memory __cleanup(extent_list_free) = { 0 };

	rowset_copy(&rings->owned, &rings->left);
	rowset_subtract(&rings->owned, &rings->beyond[ring]);
	rowset_subtract(&rings->left, &rings->owned);
	rowset_for_each(row, &rings->owned) {
		struct extent_list pieces __cleanup(extent_list_free) = { 0 };

		if (extent_list_add_rows(&pieces, map, row, row + 1))
			return -ENOMEM;
		for (size_t i = 0; i < pieces.count; i++)
			if (extent_list_add(&memory, pieces.at[i].start, pieces.at[i].bytes))
				return -ENOMEM;
	}
	extent_list_normalize(&memory);
	for (size_t i = 0; i < memory.count; i++)
		if (extent_list_add(fences, memory.at[i].start, memory.at[i].bytes))
			return -ENOMEM;
	return 0;
}

int fences_list(const struct layout *layout, struct extent_list *fences, struct remap_error *error)
{
	struct rings rings __cleanup(rings_free) = { 0 };
	int err = rings_init(&rings, layout->map);

	for (size_t i = 0; !err && i < layout->domain_count; i++)
		err = add_domain(&rings, layout->map, &layout->domains[i], error);
	for (unsigned int ring = 0; !err && ring < RINGS; ring++)
		err = list_ring(&rings, ring, layout->map, fences);
	return err == -ENOMEM ? remap_fail(error, ENOMEM, "out of memory") : err;
}
