/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets of rows, as bitmaps. */
#ifndef ZEBRAM_PLANNER_ROWSET_H
#define ZEBRAM_PLANNER_ROWSET_H

#include "remapper/bits.h"
#include "remapper/layout.h"

/*
 * The known views shuffle rows inside an aligned tile and move tiles about, but
 * never split one. So whole tiles touch other rows only at their two ends.
 */
#define TILE_ROWS 512
#define WORD_ROWS 64
#define TILE_WORDS (TILE_ROWS / WORD_ROWS)

struct rowset {
	uint64_t *words;
	uint32_t tiles;
	/* No member lies outside these tiles, so a small set costs little in a large map. */
	uint32_t first_tile, end_tile;
};

int rowset_init(struct rowset *set, const struct map *map);
int rowset_init_like(struct rowset *set, const struct rowset *other); /* empty, of the same map */
void rowset_free(struct rowset *set);
void rowset_clear(struct rowset *set);

static inline bool rowset_has(const struct rowset *set, uint32_t row)
{
	return row / TILE_ROWS < set->tiles && set->words[row / WORD_ROWS] & BIT(row % WORD_ROWS);
}

static inline void rowset_remove(struct rowset *set, uint32_t row)
{
	if (row / TILE_ROWS < set->tiles)
		set->words[row / WORD_ROWS] &= ~BIT(row % WORD_ROWS);
}

static inline void rowset_add_word(struct rowset *set, uint32_t word, uint64_t members)
{
	set->words[word] |= members;
	set->first_tile = min_u64(set->first_tile, word / TILE_WORDS);
	set->end_tile = max_u64(set->end_tile, word / TILE_WORDS + 1);
}

static inline void rowset_add(struct rowset *set, uint32_t row)
{
	rowset_add_word(set, row / WORD_ROWS, BIT(row % WORD_ROWS));
}

/* Whether @set has all @rows rows from @first on: a power of two, and aligned. */
bool rowset_has_block(const struct rowset *set, uint32_t first, uint32_t rows);

void rowset_add_range(struct rowset *set, uint32_t first, uint32_t end);
void rowset_copy(struct rowset *set, const struct rowset *from);
void rowset_intersect(struct rowset *set, const struct rowset *with);
void rowset_subtract(struct rowset *set, const struct rowset *other);
uint32_t rowset_count(const struct rowset *set);

#define ROWSET_END UINT32_MAX

/* The lowest member from @row on, or ROWSET_END. */
uint32_t rowset_next(const struct rowset *set, uint32_t row);

#define rowset_for_each(row, set)                                                                  \
	for (uint32_t row = rowset_next(set, 0); (row) != ROWSET_END;                              \
	     (row) = rowset_next(set, (row) + 1))

/* Adds the rows that @extents touch, or only those that they fill. */
int rowset_add_touched(struct rowset *set, const struct map *map, const struct extent_list *extents,
		       struct remap_error *error);
int rowset_add_filled(struct rowset *set, const struct map *map, const struct extent_list *extents,
		      struct remap_error *error);

/* Fills an empty list, in the order of physical addresses. Every row must be all DRAM. */
int rowset_to_extents(const struct rowset *set, const struct map *map, struct extent_list *extents);

/* Fills an empty list with the DRAM addresses of @extents, sorted and joined. */
int extents_to_dram(const struct map *map, const struct extent_list *extents,
		    struct extent_list *dram, struct remap_error *error);

#endif
