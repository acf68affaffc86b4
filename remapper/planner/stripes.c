// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "remapper/planner/region.h"
#include "remapper/planner/stripes.h"

/*
 * Goes up through @region, making safe each row that can be, and returns how
 * many. A safe row must have its guard rows after it in every view, so that
 * guard rows, and not just fence rows, lie between any two. Leaves in @spare the
 * rows of @region that were neither passed nor needed.
 */
static uint32_t paint(const struct stripes *stripes, const struct neighbours *neighbours,
		      const struct rowset *region, struct rowset *spare)
{
	uint32_t found = 0;

	rowset_clear(stripes->safe);
	rowset_copy(spare, region);
	rowset_for_each(row, spare) {
		rowset_remove(spare, row);
		/* Views keep bit 0, so even rows are a perfect pattern. An odd one spoils it. */
		if (stripes->distance == 1 && row % 2)
			continue;
		if (!neighbours_follow_in(neighbours, row, stripes->distance, region))
			continue;
		rowset_add(stripes->safe, row);
		neighbours_remove(neighbours, row, stripes->distance, spare);
		if (++found == stripes->safe_rows)
			break;
	}
	return found;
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
	struct rowset spare __cleanup(rowset_free) = { 0 };
	struct rowset *region = stripes->guard;
	uint32_t available = rowset_count(open), found;

	if (rowset_init(&spare, map))
		return -ENOMEM;
	for (;; rows = next_size(rows, found, stripes->safe_rows)) {
		if (region_choose(region, open, neighbours, min_u64(rows, available), 1))
			return -ENOMEM;
		found = paint(stripes, neighbours, region, &spare);
		if (found == stripes->safe_rows && least <= available)
			break;
		if (rows >= available)
			return -ENOSPC;
	}
	settle_guard(stripes, &spare);
	return 0;
}
