// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>

#include "remapper/planner/pattern.h"
#include "remapper/planner/region.h"
#include "remapper/planner/stripes.h"

struct painter {
	const struct stripes *stripes;
	const struct neighbours *neighbours;
	struct pattern *pattern;
	struct rowset spare; /* the rows of the region that are neither safe nor near one that is */
	uint32_t found;
};

static void painter_free(struct painter *painter)
{
	free(painter->pattern);
	rowset_free(&painter->spare);
}

/*
 * Goes up through the spare rows, and makes safe each one that can be. A safe row must have its
 * guard rows after it in every view, so that guard rows, and not just fence rows, lie between
 * any two.
 */
static void sweep(struct painter *painter, const struct rowset *region, bool by_pattern)
{
	const struct stripes *stripes = painter->stripes;

	rowset_for_each(row, &painter->spare) {
		if (painter->found == stripes->safe_rows)
			return;
		if (by_pattern && !pattern_has(painter->pattern, row))
			continue;
		if (!neighbours_follow_in(painter->neighbours, row, stripes->distance, region))
			continue;
		rowset_add(stripes->safe, row);
		rowset_remove(&painter->spare, row);
		neighbours_remove(painter->neighbours, row, stripes->distance, &painter->spare);
		painter->found++;
	}
}

/* The second sweep fills the gaps that the pattern leaves at the region's edges. */
static void paint(struct painter *painter, const struct rowset *region)
{
	painter->found = 0;
	rowset_clear(painter->stripes->safe);
	rowset_copy(&painter->spare, region);
	sweep(painter, region, true);
	sweep(painter, region, false);
}

/* Turns the region in stripes->guard into the guard rows, keeping only as many spares as wanted. */
static void settle_guard(const struct stripes *stripes, const struct rowset *spare)
{
	uint32_t count;

	rowset_subtract(stripes->guard, stripes->safe);
	rowset_subtract(stripes->guard, spare);
	count = rowset_count(stripes->guard);
	rowset_for_each(row, spare) {
		if (count++ >= stripes->guard_rows)
			break;
		rowset_add(stripes->guard, row);
	}
}

/* The yield depends on the views and the holes, so measure it. The surplus is given back. */
static uint64_t next_size(uint64_t rows, uint32_t found, uint32_t wanted)
{
	uint64_t scaled = found ? rows * wanted / found : 2 * rows;

	return scaled + scaled / 32 + 2;
}

int stripes_place(const struct stripes *stripes, const struct map *map,
		  const struct neighbours *neighbours, const struct rowset *open)
{
	uint64_t least = (uint64_t)stripes->safe_rows + stripes->guard_rows;
	uint64_t rows = max_u64(least, (uint64_t)stripes->safe_rows * (stripes->distance + 1));
	struct painter painter __cleanup(painter_free) = { stripes, neighbours };
	struct rowset *region = stripes->guard;
	uint32_t available = rowset_count(open);

	painter.pattern = pattern_new(neighbours, stripes->distance);
	if (!painter.pattern || rowset_init(&painter.spare, map))
		return -ENOMEM;
	for (;; rows = next_size(rows, painter.found, stripes->safe_rows)) {
		if (region_choose(region, open, neighbours, min_u64(rows, available), 1, 0))
			return -ENOMEM;
		paint(&painter, region);
		if (painter.found == stripes->safe_rows && least <= available)
			break;
		if (rows >= available)
			return -ENOSPC;
	}
	settle_guard(stripes, &painter.spare);
	return 0;
}
