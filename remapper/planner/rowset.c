// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "remapper/planner/rowset.h"

#define rowset_for_each_word(word, set)                                                            \
	for (uint32_t word = (set)->first_tile * TILE_WORDS;                                       \
	     (word) < (set)->end_tile * TILE_WORDS; (word)++)

static int init_tiles(struct rowset *set, uint32_t tiles)
{
	*set = (struct rowset){ .tiles = tiles, .first_tile = tiles };
	set->words = calloc(tiles, TILE_WORDS * sizeof(*set->words));
	return set->words ? 0 : -ENOMEM;
}

int rowset_init(struct rowset *set, const struct map *map)
{
	return init_tiles(set, DIV_ROUND_UP(map_rows(map), TILE_ROWS));
}

int rowset_init_like(struct rowset *set, const struct rowset *other)
{
	return init_tiles(set, other->tiles);
}

void rowset_free(struct rowset *set)
{
	free(set->words);
}

void rowset_clear(struct rowset *set)
{
	rowset_for_each_word(word, set)
		set->words[word] = 0;
	set->first_tile = set->tiles;
	set->end_tile = 0;
}

bool rowset_has_block(const struct rowset *set, uint32_t first, uint32_t rows)
{
	uint64_t wanted = rows < WORD_ROWS ? (BIT(rows) - 1) << first % WORD_ROWS : UINT64_MAX;

	for (uint32_t row = first; row < first + rows; row += WORD_ROWS)
		if (wanted & ~set->words[row / WORD_ROWS])
			return false;
	return true;
}

void rowset_add_range(struct rowset *set, uint32_t first, uint32_t end)
{
	for (uint32_t row = first, count; row < end; row += count) {
		count = min_u64(end - row, WORD_ROWS - row % WORD_ROWS);
		rowset_add_word(set, row / WORD_ROWS,
				UINT64_MAX >> (WORD_ROWS - count) << row % WORD_ROWS);
	}
}

void rowset_copy(struct rowset *set, const struct rowset *from)
{
	rowset_clear(set);
	rowset_for_each_word(word, from)
		set->words[word] = from->words[word];
	set->first_tile = from->first_tile;
	set->end_tile = from->end_tile;
}

void rowset_intersect(struct rowset *set, const struct rowset *with)
{
	rowset_for_each_word(word, set)
		set->words[word] &= with->words[word];
}

void rowset_subtract(struct rowset *set, const struct rowset *other)
{
	rowset_for_each_word(word, other)
		set->words[word] &= ~other->words[word];
}

uint32_t rowset_count(const struct rowset *set)
{
	uint32_t count = 0;

	rowset_for_each_word(word, set)
		count += __builtin_popcountll(set->words[word]);
	return count;
}

uint32_t rowset_next(const struct rowset *set, uint32_t row)
{
	row = max_u64(row, set->first_tile * TILE_ROWS);
	for (; row / TILE_ROWS < set->end_tile; row += WORD_ROWS - row % WORD_ROWS) {
		uint64_t ahead = set->words[row / WORD_ROWS] >> row % WORD_ROWS;

		if (ahead)
			return row + __builtin_ctzll(ahead);
	}
	return ROWSET_END;
}

int extents_to_dram(const struct map *map, const struct extent_list *extents,
		    struct extent_list *dram, struct remap_error *error)
{
	for (size_t i = 0; i < extents->count; i++)
		for (struct extent left = extents->at[i]; left.bytes;) {
			uint64_t start = 0;
			uint64_t bytes = min_u64(left.bytes, map_to_dram(map, left.start, &start));

			if (!bytes)
				return remap_fail(
					error, ERANGE,
					"address %#" PRIx64
					" is not DRAM in this map; check the map and its hole, top or offset",
					left.start);
			if (extent_list_add(dram, start, bytes))
				return -ENOMEM;
			left.start += bytes;
			left.bytes -= bytes;
		}
	extent_list_normalize(dram);
	return 0;
}

static int add_extents(struct rowset *set, const struct map *map, const struct extent_list *extents,
		       bool partial_rows, struct remap_error *error)
{
	struct extent_list dram __cleanup(extent_list_free) = { 0 };
	int err = extents_to_dram(map, extents, &dram, error);
	uint64_t round_up = map_row_bytes(map) - 1;

	for (size_t i = 0; i < dram.count && !err; i++) {
		uint64_t start = dram.at[i].start, end = start + dram.at[i].bytes;

		if (partial_rows)
			end += round_up;
		else
			start += round_up;
		rowset_add_range(set, map_row_of(map, start), map_row_of(map, end));
	}
	return err;
}

int rowset_add_touched(struct rowset *set, const struct map *map, const struct extent_list *extents,
		       struct remap_error *error)
{
	return add_extents(set, map, extents, true, error);
}

int rowset_add_filled(struct rowset *set, const struct map *map, const struct extent_list *extents,
		      struct remap_error *error)
{
	return add_extents(set, map, extents, false, error);
}

int rowset_to_extents(const struct rowset *set, const struct map *map, struct extent_list *extents)
{
	rowset_for_each(row, set) {
		uint64_t dram = row * map_row_bytes(map), end = dram + map_row_bytes(map);

		/* The board's hole can cut a row in two, and a table into many pieces. */
		for (uint64_t phys = 0, bytes; dram < end; dram += bytes) {
			bytes = min_u64(end - dram, map_to_phys(map, dram, &phys));
			if (extent_list_add(extents, phys, bytes))
				return -ENOMEM;
		}
	}
	extent_list_normalize(extents);
	return 0;
}
