// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The open rows of a pool that has been in use form holes, each with fences all around it. Taking
 * a whole hole therefore costs no new fence, and only dividing one does. That fence is likely to
 * stay for good, since it goes only when both of its sides are free at once. So we look for holes
 * that add up to what is wanted. Failing that, we take the largest holes whole until one suffices
 * for the rest, and divide the smallest that does.
 *
 * Views scatter a range of rows, and every piece needs two fences. An aligned range stays in fewer
 * pieces, so within a roomy hole the choice goes from best to worst: adjacent tiles, as well aligned as
 * can be; any tiles that are nearly open; what is left.
 */
#include <errno.h>
#include <stdlib.h>

#include "remapper/planner/region.h"

/* No view moves a row bit above 13, so further alignment gains nothing. */
#define MAX_ALIGN_TILES (BIT(14) / TILE_ROWS)
/* A tile that has lost no more than the fences at its ends. */
#define NEARLY_OPEN (TILE_ROWS * 3 / 4)
/* A hole this many times as large as what is wanted has room to choose an aligned place. */
#define ROOMY_FACTOR 4
/* Under the views, dividing a hole takes about this many fences. Holes may be larger by as much. */
#define FENCES_A_DIVISION 3
/* The search for holes that add up takes this many steps for each hole, at most. */
#define MAX_SUM_ROWS 8192

struct choice {
	struct rowset *region;
	const struct rowset *open;
	const struct neighbours *neighbours;
	struct rowset *piece, *rest; /* for trying a division out */
	uint32_t missing;
	unsigned int run_rows, fence_rows;
	/* These have an entry for each tile. A hole goes by the number of its lowest tile. */
	uint16_t *tile_rows; /* its open rows that lie in whole runs */
	uint32_t *hole;	     /* the hole that it belongs to */
	uint32_t *hole_rows; /* of the hole with that number, until it is taken */
};

static uint64_t whole_runs(uint64_t word, unsigned int run_rows)
{
	uint64_t run = UINT64_MAX >> (WORD_ROWS - run_rows);

	for (unsigned int shift = 1; shift < run_rows; shift *= 2)
		word &= word >> shift;
	return (word & (UINT64_MAX / run)) * run;
}

static void count_tiles(struct choice *choice)
{
	for (uint32_t word = 0; word < choice->open->tiles * TILE_WORDS; word++) {
		uint64_t open = choice->open->words[word];

		if (open && ~open)
			choice->tile_rows[word / TILE_WORDS] +=
				__builtin_popcountll(whole_runs(open, choice->run_rows));
		else if (open)
			choice->tile_rows[word / TILE_WORDS] += WORD_ROWS;
	}
}

static void take_tile(struct choice *choice, uint32_t tile)
{
	for (uint32_t word = tile * TILE_WORDS; word < (tile + 1) * TILE_WORDS; word++) {
		uint64_t left = whole_runs(choice->open->words[word], choice->run_rows) &
				~choice->region->words[word];

		for (; left && choice->missing; left &= left - 1, choice->missing--)
			rowset_add_word(choice->region, word, left & -left);
	}
}

static void take_tiles(struct choice *choice, uint32_t first, unsigned int least_rows)
{
	for (uint32_t tile = first; tile < choice->open->tiles && choice->missing; tile++)
		if (choice->tile_rows[tile] >= least_rows)
			take_tile(choice, tile);
}

static void take_upwards(struct choice *choice)
{
	take_tiles(choice, 0, 1);
}

static void take_downwards(struct choice *choice)
{
	for (uint32_t word = choice->open->tiles * TILE_WORDS; word-- && choice->missing;) {
		uint64_t left;

		if (!choice->tile_rows[word / TILE_WORDS])
			continue;
		left = whole_runs(choice->open->words[word], choice->run_rows);
		for (; left && choice->missing; choice->missing--) {
			uint64_t highest = BIT(bit_length(left) - 1);

			rowset_add_word(choice->region, word, highest);
			left -= highest;
		}
	}
}

/* Takes the first adjacent tiles that suffice, start at a multiple of @align and are all open enough. */
static bool take_window(struct choice *choice, uint32_t align, unsigned int least_rows)
{
	uint32_t first = 0, rows = 0;

	for (uint32_t tile = 0; tile < choice->open->tiles;) {
		if (choice->tile_rows[tile] < least_rows) {
			first = tile = (tile / align + 1) * align;
			rows = 0;
		} else if ((rows += choice->tile_rows[tile++]) >= choice->missing) {
			take_tiles(choice, first, least_rows);
			return true;
		}
	}
	return false;
}

static void take_best(struct choice *choice)
{
	uint32_t align = MAX_ALIGN_TILES;

	while (align > 1 && align * TILE_ROWS > choice->missing)
		align /= 2;
	for (; align; align /= 2)
		if (take_window(choice, align, TILE_ROWS) ||
		    take_window(choice, align, NEARLY_OPEN))
			return;
	take_tiles(choice, 0, NEARLY_OPEN);
	take_tiles(choice, 0, 1);
}

/* While holes are being joined, a tile's entry leads to a lower tile of its hole, or to itself. */
static uint32_t lowest_tile(uint32_t *hole, uint32_t tile)
{
	while (hole[tile] != tile) {
		hole[tile] = hole[hole[tile]];
		tile = hole[tile];
	}
	return tile;
}

static void find_holes(struct choice *choice)
{
	uint32_t tiles = choice->open->tiles, *hole = choice->hole;

	for (uint32_t tile = 0; tile < tiles; tile++)
		hole[tile] = tile;
	for (uint32_t tile = 0; tile < tiles; tile++) {
		uint32_t next[VIEW_MAX_VIEWS];
		unsigned int count = 0;

		if (choice->tile_rows[tile])
			count = neighbours_next_tiles(choice->neighbours, choice->open, tile, next);
		while (count--) {
			uint32_t a = lowest_tile(hole, tile), b = lowest_tile(hole, next[count]);

			hole[max_u64(a, b)] = min_u64(a, b);
		}
	}
	for (uint32_t tile = 0; tile < tiles; tile++) {
		hole[tile] = lowest_tile(hole, tile);
		choice->hole_rows[hole[tile]] += choice->tile_rows[tile];
	}
}

/* The smallest hole that suffices, or else the largest. */
static uint32_t best_hole(const struct choice *choice)
{
	const uint32_t *rows = choice->hole_rows;
	uint32_t best = 0;

	for (uint32_t hole = 1; hole < choice->open->tiles; hole++) {
		if (rows[best] < choice->missing && rows[hole] > rows[best])
			best = hole;
		if (rows[hole] >= choice->missing && rows[hole] < rows[best])
			best = hole;
	}
	return best;
}

/* How many rows would stay open if @take took what is missing. */
static uint32_t rows_left_by(const struct choice *choice, void (*take)(struct choice *choice))
{
	struct choice trial = *choice;

	trial.region = choice->piece;
	rowset_clear(trial.region);
	take(&trial);
	rowset_copy(choice->rest, choice->open);
	neighbours_fence_off(choice->neighbours, trial.region, choice->fence_rows, choice->rest);
	return rowset_count(choice->rest);
}

/*
 * An aligned window may lie in the middle of a hole, and would leave two scraps of a small one.
 * That is divided from one end, and the views decide which end takes fewer fences.
 */
static void divide_hole(struct choice *choice, uint32_t hole)
{
	for (uint32_t tile = 0; tile < choice->open->tiles; tile++)
		if (choice->hole[tile] != hole)
			choice->tile_rows[tile] = 0;
	if (choice->hole_rows[hole] / ROOMY_FACTOR > choice->missing)
		take_best(choice);
	else if (choice->fence_rows &&
		 rows_left_by(choice, take_downwards) > rows_left_by(choice, take_upwards))
		take_downwards(choice);
	else
		take_upwards(choice);
}

static void take_hole(struct choice *choice, uint32_t hole)
{
	for (uint32_t tile = hole; tile < choice->open->tiles; tile++)
		if (choice->hole[tile] == hole)
			take_tile(choice, tile);
	choice->hole_rows[hole] = 0;
}

/* Takes the holes whose sum is nearest above what is missing, if that is at most @most rows. */
static void take_sum(struct choice *choice, uint32_t most)
{
	/* For each sum that holes can make, one more than the number of the last of them. */
	uint32_t last[MAX_SUM_ROWS + 1] = { UINT32_MAX };
	uint32_t sum;

	for (uint32_t hole = 0; hole < choice->open->tiles; hole++) {
		uint32_t rows = choice->hole_rows[hole];

		for (sum = most; rows && sum >= rows; sum--)
			if (!last[sum] && last[sum - rows])
				last[sum] = hole + 1;
	}
	sum = choice->missing;
	while (sum <= most && !last[sum])
		sum++;
	while (sum && sum <= most) {
		uint32_t hole = last[sum] - 1;

		sum -= choice->hole_rows[hole];
		take_hole(choice, hole);
	}
}

static void take_holes(struct choice *choice)
{
	bool may_add_up = choice->fence_rows;

	while (choice->missing) {
		uint64_t most = choice->missing + (uint64_t)FENCES_A_DIVISION * choice->fence_rows;
		uint32_t hole = best_hole(choice);

		if (!choice->hole_rows[hole])
			return;
		if (may_add_up && most <= MAX_SUM_ROWS) {
			take_sum(choice, most);
			may_add_up = false;
		} else if (choice->hole_rows[hole] > choice->missing) {
			divide_hole(choice, hole);
			return;
		} else {
			take_hole(choice, hole);
		}
	}
}

int region_choose(struct rowset *region, const struct rowset *open,
		  const struct neighbours *neighbours, uint32_t rows, unsigned int run_rows,
		  unsigned int fence_rows)
{
	struct rowset piece __cleanup(rowset_free) = { 0 };
	struct rowset rest __cleanup(rowset_free) = { 0 };
	struct choice choice = {
		.region = region,
		.open = open,
		.neighbours = neighbours,
		.piece = &piece,
		.rest = &rest,
		.missing = DIV_ROUND_UP(rows, run_rows) * run_rows,
		.run_rows = run_rows,
		.fence_rows = fence_rows,
		.tile_rows = calloc(open->tiles, sizeof(*choice.tile_rows)),
		.hole = calloc(open->tiles, sizeof(*choice.hole)),
		.hole_rows = calloc(open->tiles, sizeof(*choice.hole_rows)),
	};
	int err = -ENOMEM;

	if (choice.tile_rows && choice.hole && choice.hole_rows &&
	    !rowset_init_like(&piece, open) && !rowset_init_like(&rest, open)) {
		rowset_clear(region);
		count_tiles(&choice);
		find_holes(&choice);
		take_holes(&choice);
		/* Rows outside whole runs cost huge pages, so they come last. */
		choice.run_rows = 1;
		take_tiles(&choice, 0, 0);
		err = 0;
	}
	free(choice.tile_rows);
	free(choice.hole);
	free(choice.hole_rows);
	return err;
}
