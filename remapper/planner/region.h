/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses, among rows that are all safe to take, those that need few fences. */
#ifndef ZEBRAM_PLANNER_REGION_H
#define ZEBRAM_PLANNER_REGION_H

#include "remapper/planner/neighbours.h"

/*
 * Sets @region to @rows of the rows in @open, or to all if there are fewer. It
 * prefers whole aligned runs of @run_rows (a power of two up to WORD_ROWS), and
 * may round up to one. Returns 0 or -ENOMEM.
 *
 * @fence_rows is the width of the fences that will surround the region. It is 0 if
 * the caller may give the region's top back, which makes its exact end moot.
 */
int region_choose(struct rowset *region, const struct rowset *open,
		  const struct neighbours *neighbours, uint32_t rows, unsigned int run_rows,
		  unsigned int fence_rows);

#endif
