/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which rows lie near which, in all of a map's views. */
#ifndef ZEBRAM_PLANNER_NEIGHBOURS_H
#define ZEBRAM_PLANNER_NEIGHBOURS_H

#include "remapper/planner/rowset.h"

struct neighbours;

/* To be given to free(). */
struct neighbours *neighbours_new(const struct map *map);

/* Takes out of @set every other row within @distance of @row. */
void neighbours_remove(const struct neighbours *neighbours, uint32_t row, unsigned int distance,
		       struct rowset *set);

/* Takes out of @set the rows of @owned, and every row within @distance of them. */
void neighbours_fence_off(const struct neighbours *neighbours, const struct rowset *owned,
			  unsigned int distance, struct rowset *set);

/*
 * Fills @next with each other tile into which @set runs on from the end of @tile in some view, and
 * returns how many entries that makes. They may repeat.
 */
unsigned int neighbours_next_tiles(const struct neighbours *neighbours, const struct rowset *set,
				   uint32_t tile, uint32_t next[VIEW_MAX_VIEWS]);

/*
 * Fills @rows with the @distance rows that follow @row in each view, and returns how many entries
 * that makes. They may repeat.
 */
unsigned int neighbours_following(const struct neighbours *neighbours, uint32_t row,
				  unsigned int distance, uint32_t *rows);

/* Whether every view orders the rows of tile @a as it does those of tile @b. */
bool neighbours_tiles_alike(const struct neighbours *neighbours, uint32_t a, uint32_t b);

/* Whether, in every view, @set has the @distance rows that follow @row. */
bool neighbours_follow_in(const struct neighbours *neighbours, uint32_t row, unsigned int distance,
			  const struct rowset *set);

#endif
