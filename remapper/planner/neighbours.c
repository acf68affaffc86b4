// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "remapper/planner/neighbours.h"

#define HALF_BITS (VIEW_BITS / 2)
#define HALF_VALUES (1u << HALF_BITS)

/* One view as tables, which its being affine allows. */
struct lookup {
	/* What each half of the bits that views use adds to a row, to give its position. */
	uint32_t low[HALF_VALUES], high[HALF_VALUES];
	/* Counting flips the low n + 1 bits of a position, and so carry[n] in its row. */
	uint32_t carry[32];
};

struct neighbours {
	/* Bit n: no view splits an aligned block of 2^n rows, so only its ends have neighbours. */
	uint32_t unsplit;
	unsigned int count;
	struct lookup views[];
};

struct cursor {
	const struct lookup *view;
	uint32_t row, position;
};

enum direction {
	DOWN = -1,
	UP = 1
};

static struct cursor cursor_at(const struct lookup *view, uint32_t row)
{
	uint32_t moved =
		view->low[row % HALF_VALUES] ^ view->high[(row >> HALF_BITS) % HALF_VALUES];

	return (struct cursor){ view, row, row ^ moved };
}

/* False at the start of the bank. Past its end come rows that no set has. */
static bool cursor_move(struct cursor *cursor, enum direction direction)
{
	uint32_t higher = direction == UP ? cursor->position + 1 : cursor->position;

	if (!higher)
		return false;
	cursor->row ^= cursor->view->carry[__builtin_ctz(higher)];
	cursor->position += direction;
	return true;
}

static void build_lookup(struct lookup *lookup, const struct view *view)
{
	for (uint32_t half = 0; half < HALF_VALUES; half++) {
		uint32_t upper = half << HALF_BITS;

		lookup->low[half] = view_position(view, half) ^ half;
		lookup->high[half] = view_position(view, upper) ^ view_position(view, 0) ^ upper;
	}
	for (size_t n = 0; n < ARRAY_SIZE(lookup->carry); n++)
		lookup->carry[n] = view_row(view, BIT(n + 1) - 1) ^ view_row(view, 0);
}

static uint32_t unsplit_blocks(const struct view *view)
{
	uint32_t unsplit = 1, spread = 0;

	for (uint32_t rows = 2; rows <= TILE_ROWS; rows *= 2) {
		spread |= view_position(view, rows / 2) ^ view_position(view, 0);
		if (spread < rows)
			unsplit |= rows;
	}
	return unsplit;
}

struct neighbours *neighbours_new(const struct map *map)
{
	unsigned int count = map->views.count;
	struct neighbours *neighbours = malloc(sizeof(*neighbours) + count * sizeof(struct lookup));

	if (!neighbours)
		return NULL;
	neighbours->count = count;
	neighbours->unsplit = UINT32_MAX;
	for (unsigned int i = 0; i < count; i++) {
		build_lookup(&neighbours->views[i], &map->views.view[i]);
		neighbours->unsplit &= unsplit_blocks(&map->views.view[i]);
	}
	return neighbours;
}

/* Stops at a row of @owned, if given, because the walk from there goes further. */
static inline void remove_along(struct cursor cursor, enum direction direction,
				unsigned int distance, const struct rowset *owned,
				struct rowset *set)
{
	while (distance-- && cursor_move(&cursor, direction) &&
	       !(owned && rowset_has(owned, cursor.row)))
		rowset_remove(set, cursor.row);
}

void neighbours_remove(const struct neighbours *neighbours, uint32_t row, unsigned int distance,
		       struct rowset *set)
{
	for (unsigned int i = 0; i < neighbours->count; i++) {
		struct cursor cursor = cursor_at(&neighbours->views[i], row);

		remove_along(cursor, DOWN, distance, NULL, set);
		remove_along(cursor, UP, distance, NULL, set);
	}
}

/* Flips the low @bits bits of the position, which mirrors it within its block. */
static struct cursor cursor_flip(struct cursor cursor, unsigned int bits)
{
	cursor.position ^= BIT(bits) - 1;
	cursor.row ^= bits ? cursor.view->carry[bits - 1] : 0;
	return cursor;
}

static void remove_around_block(const struct neighbours *neighbours, uint32_t row, uint32_t rows,
				unsigned int distance, const struct rowset *owned,
				struct rowset *set)
{
	for (unsigned int i = 0; i < neighbours->count; i++) {
		struct cursor first = cursor_at(&neighbours->views[i], row);

		while (first.position & (rows - 1))
			first = cursor_flip(first, 32 - __builtin_clz(first.position & (rows - 1)));
		remove_along(first, DOWN, distance, owned, set);
		remove_along(cursor_flip(first, __builtin_ctz(rows)), UP, distance, owned, set);
	}
}

/* The size of the largest unsplit block that starts at @row and lies wholly in @set. */
static uint32_t block_at(const struct neighbours *neighbours, const struct rowset *set,
			 uint32_t row)
{
	uint32_t rows = TILE_ROWS;

	while (!(neighbours->unsplit & rows) || row & (rows - 1) ||
	       !rowset_has_block(set, row, rows))
		rows /= 2;
	return rows;
}

void neighbours_fence_off(const struct neighbours *neighbours, const struct rowset *owned,
			  unsigned int distance, struct rowset *set)
{
	rowset_subtract(set, owned);
	for (uint32_t row = 0, rows; (row = rowset_next(owned, row)) != ROWSET_END; row += rows) {
		rows = block_at(neighbours, owned, row);
		remove_around_block(neighbours, row, rows, distance, owned, set);
	}
}

unsigned int neighbours_next_tiles(const struct neighbours *neighbours, const struct rowset *set,
				   uint32_t tile, uint32_t next[VIEW_MAX_VIEWS])
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < neighbours->count; i++) {
		struct cursor cursor = cursor_at(&neighbours->views[i], tile * TILE_ROWS);
		uint32_t missing;

		/* The last position of the tile has all of its low bits set. */
		while ((missing = ~cursor.position & (TILE_ROWS - 1)))
			cursor = cursor_flip(cursor, 32 - __builtin_clz(missing));
		if (rowset_has(set, cursor.row) && cursor_move(&cursor, UP) &&
		    rowset_has(set, cursor.row))
			next[count++] = cursor.row / TILE_ROWS;
	}
	return count;
}

unsigned int neighbours_following(const struct neighbours *neighbours, uint32_t row,
				  unsigned int distance, uint32_t *rows)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < neighbours->count; i++) {
		struct cursor cursor = cursor_at(&neighbours->views[i], row);

		for (unsigned int step = 0; step < distance && cursor_move(&cursor, UP); step++)
			rows[count++] = cursor.row;
	}
	return count;
}

/* Views are affine, so the position of a tile's first row decides those of the others. */
bool neighbours_tiles_alike(const struct neighbours *neighbours, uint32_t a, uint32_t b)
{
	for (unsigned int i = 0; i < neighbours->count; i++) {
		struct cursor first = cursor_at(&neighbours->views[i], a * TILE_ROWS);
		struct cursor second = cursor_at(&neighbours->views[i], b * TILE_ROWS);

		if ((first.position ^ second.position) % TILE_ROWS)
			return false;
	}
	return true;
}

bool neighbours_follow_in(const struct neighbours *neighbours, uint32_t row, unsigned int distance,
			  const struct rowset *set)
{
	for (unsigned int i = 0; i < neighbours->count; i++) {
		struct cursor cursor = cursor_at(&neighbours->views[i], row);

		for (unsigned int step = 0; step < distance; step++)
			if (!cursor_move(&cursor, UP) || !rowset_has(set, cursor.row))
				return false;
	}
	return true;
}
