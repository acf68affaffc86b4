// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The safe rows are an independent set in the graph that joins rows which are too close in some
 * view. Going up and taking each row that can be taken finds a poor one: with all views and two
 * guard rows it has 18% of the rows, where over 21% are possible.
 *
 * The views arrange most tiles alike, so we search one tile of each kind, when it is first needed,
 * and repeat the result. The search has a fixed seed and length, so a plan is still repeatable.
 */
#include <stdlib.h>
#include <string.h>

#include "remapper/planner/pattern.h"

/* The views repeat after this many tiles. */
#define PERIOD_TILES (BIT(VIEW_BITS) / TILE_ROWS)
/* Further apart, so few rows are safe that a search gains next to nothing. */
#define MAX_SEARCHED_DISTANCE 8
/* About a millisecond. Ten times as many find one more row in a tile, if any. */
#define SEARCH_STEPS (1u << 17)
/* One in so many steps may lose a row, which lets the search leave a dead end. */
#define STEPS_A_LOSS 512

struct tile {
	uint64_t words[TILE_WORDS];
};

struct pattern {
	const struct neighbours *neighbours;
	unsigned int distance;
	bool known[PERIOD_TILES];
	struct tile tiles[PERIOD_TILES];
	/* Of the tile that is being searched: the rows that are too close to each. */
	struct tile conflicts[TILE_ROWS];
};

/* A set of a tile's rows, no two of which are too close. */
struct search {
	const struct tile *conflicts;
	struct tile chosen;
	unsigned int count;
	uint8_t blockers[TILE_ROWS]; /* how many chosen rows are too close to each */
};

static bool tile_has(const struct tile *tile, uint32_t row)
{
	return tile->words[row / WORD_ROWS] & BIT(row % WORD_ROWS);
}

static void tile_add(struct tile *tile, uint32_t row)
{
	tile->words[row / WORD_ROWS] |= BIT(row % WORD_ROWS);
}

/* A row of another tile stands for the same row of this one, as the pattern repeats there. */
static void find_conflicts(struct pattern *pattern, uint32_t tile)
{
	memset(pattern->conflicts, 0, sizeof(pattern->conflicts));
	for (uint32_t row = 0; row < TILE_ROWS; row++) {
		uint32_t near[VIEW_MAX_VIEWS * MAX_SEARCHED_DISTANCE];
		unsigned int count = neighbours_following(
			pattern->neighbours, tile * TILE_ROWS + row, pattern->distance, near);

		while (count--) {
			uint32_t other = near[count] % TILE_ROWS;

			if (other == row)
				continue;
			tile_add(&pattern->conflicts[row], other);
			tile_add(&pattern->conflicts[other], row);
		}
	}
}

/* Chooses @row if it was not chosen, and the other way round. */
static void toggle(struct search *search, uint32_t row)
{
	int change = tile_has(&search->chosen, row) ? -1 : 1;

	search->chosen.words[row / WORD_ROWS] ^= BIT(row % WORD_ROWS);
	search->count += change;
	for (unsigned int word = 0; word < TILE_WORDS; word++)
		for (uint64_t left = search->conflicts[row].words[word]; left; left &= left - 1)
			search->blockers[word * WORD_ROWS + __builtin_ctzll(left)] += change;
}

/* Chooses @row in place of those that are too close to it. */
static void force(struct search *search, uint32_t row)
{
	for (unsigned int word = 0; word < TILE_WORDS; word++) {
		uint64_t left = search->conflicts[row].words[word] & search->chosen.words[word];

		for (; left; left &= left - 1)
			toggle(search, word * WORD_ROWS + __builtin_ctzll(left));
	}
	toggle(search, row);
}

/* Marsaglia's xorshift. */
static uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}

/*
 * Trades one row for another at random, which now and then leaves room for a further one. Changes
 * @best only if it gains more than the one row that a repeated pattern may lose at a tile's end.
 */
static void improve(const struct tile *conflicts, struct tile *best)
{
	struct search search = { .conflicts = conflicts };
	uint64_t state = 0x9e3779b97f4a7c15;
	unsigned int to_beat;

	for (uint32_t row = 0; row < TILE_ROWS; row++)
		if (!search.blockers[row])
			toggle(&search, row);
	to_beat = search.count + 1;
	for (unsigned int step = 0; step < SEARCH_STEPS; step++) {
		uint64_t random = next_random(&state);
		unsigned int most_blockers = (random >> 32) % STEPS_A_LOSS ? 1 : 2;
		uint32_t row = random % TILE_ROWS;

		if (search.blockers[row] > most_blockers || tile_has(&search.chosen, row))
			continue;
		force(&search, row);
		if (search.count > to_beat) {
			to_beat = search.count;
			*best = search.chosen;
		}
	}
}

static void search_tile(struct pattern *pattern, uint32_t tile)
{
	struct tile *rows = &pattern->tiles[tile];

	/* Views keep bit 0, so with one guard row the even rows are a perfect pattern. */
	memset(rows, pattern->distance == 1 ? 0x55 : 0xff, sizeof(*rows));
	if (pattern->distance > 1 && pattern->distance <= MAX_SEARCHED_DISTANCE) {
		find_conflicts(pattern, tile);
		improve(pattern->conflicts, rows);
	}
	pattern->known[tile] = true;
}

/* The lowest tile of a kind is the one to be searched, so the order of questions does not matter. */
static void learn_tile(struct pattern *pattern, uint32_t tile)
{
	uint32_t model = 0;

	while (!neighbours_tiles_alike(pattern->neighbours, model, tile))
		model++;
	if (!pattern->known[model])
		search_tile(pattern, model);
	pattern->tiles[tile] = pattern->tiles[model];
	pattern->known[tile] = true;
}

struct pattern *pattern_new(const struct neighbours *neighbours, unsigned int distance)
{
	struct pattern *pattern = calloc(1, sizeof(*pattern));

	if (!pattern)
		return NULL;
	pattern->neighbours = neighbours;
	pattern->distance = distance;
	return pattern;
}

bool pattern_has(struct pattern *pattern, uint32_t row)
{
	uint32_t tile = row / TILE_ROWS % PERIOD_TILES;

	if (!pattern->known[tile])
		learn_tile(pattern, tile);
	return tile_has(&pattern->tiles[tile], row % TILE_ROWS);
}
