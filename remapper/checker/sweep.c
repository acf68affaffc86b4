// SPDX-License-Identifier: GPL-2.0-or-later
/* The gaps between rows, in each view. */
#include <string.h>

#include "remapper/checker/checker.h"

static unsigned int fence_of(const struct checker *checker, unsigned int owner)
{
	return owner == HOST ? 0 : map_fence(checker->map, domain_of(checker, owner)->fence_rows);
}

static bool is_zebra_safe(const struct checker *checker, const struct row *row)
{
	return row->uses & SAFE && domain_of(checker, row->owner)->policy == LAYOUT_ZEBRA;
}

static struct party party_at(const struct checker *checker, unsigned int view, uint32_t position)
{
	uint32_t row = view_row(&checker->map->views.view[view], position);

	return (struct party){ checker->rows[row].owner, row, checker->rows[row].uses };
}

/* The rows at positions @low and @high should have had @needed rows between them. */
static void record_gap(struct checker *checker, enum isolation_kind kind, unsigned int view,
		       uint32_t low, uint32_t high, unsigned int needed)
{
	struct party a = party_at(checker, view, low), b = party_at(checker, view, high);
	struct isolation_violation *violation;

	if (a.owner == HOST)
		violation = checker_record_pair(checker, kind, b, a);
	else
		violation = checker_record_pair(checker, kind, a, b);
	if (violation) {
		violation->view = view;
		violation->between = high - low - 1;
		violation->needed = needed;
	}
}

static inline void check_gap(struct checker *checker, enum isolation_kind kind, unsigned int view,
			     uint32_t low, uint32_t high, unsigned int needed)
{
	if (high - low <= needed)
		record_gap(checker, kind, view, low, high, needed);
}

/*
 * @last is the last row with an owner. Comparing with it alone is enough: if two
 * rows are too close with a third owner's between them, that one is too close as well.
 */
static inline void visit(struct checker *checker, unsigned int view, struct sighting *last,
			 uint32_t number, uint32_t position)
{
	const struct row *row = &checker->rows[number];
	const struct sighting here = { row->owner, position };
	struct sighting *safe;

	if (here.owner == NOBODY)
		return;
	if (here.owner != last->owner && last->owner != NOBODY)
		check_gap(checker, ISOLATION_FENCE, view, last->position, position,
			  max_u64(fence_of(checker, last->owner), fence_of(checker, here.owner)));
	*last = here;
	if (!is_zebra_safe(checker, row))
		return;
	safe = &checker->last_safe[here.owner - FIRST_DOMAIN];
	if (safe->owner == here.owner)
		check_gap(checker, ISOLATION_GUARD, view, safe->position, position,
			  domain_of(checker, here.owner)->guard_rows);
	*safe = here;
}

/* Finds the blocks that have one owner and no stripes. Only their ends can be near another. */
static void find_plain_blocks(struct checker *checker)
{
	for (uint32_t block = 0; block < map_rows(checker->map) / BLOCK_ROWS; block++) {
		const struct row *rows = &checker->rows[block * BLOCK_ROWS];
		uint32_t alike = 0;

		while (alike < BLOCK_ROWS && rows[alike].owner == rows->owner &&
		       !is_zebra_safe(checker, &rows[alike]))
			alike++;
		checker->plain[block] = alike == BLOCK_ROWS;
	}
}

/* A view is affine, so every block of positions has the same pattern around its first row. */
static void sweep_view(struct checker *checker, unsigned int index)
{
	const struct view *view = &checker->map->views.view[index];
	uint32_t rows = map_rows(checker->map), pattern[BLOCK_ROWS], varying = 0;
	struct sighting last = { .owner = NOBODY };

	memset(checker->last_safe, 0, checker->layout->domain_count * sizeof(*checker->last_safe));
	for (uint32_t i = 0; i < BLOCK_ROWS; i++) {
		pattern[i] = view_row(view, i) ^ view_row(view, 0);
		varying |= pattern[i];
	}
	for (uint32_t start = 0; start < max_u64(rows, BIT(VIEW_BITS)); start += BLOCK_ROWS) {
		uint32_t first = view_row(view, start), step = 1;

		if ((first & ~varying) >= rows)
			continue;
		if (varying < BLOCK_ROWS && checker->plain[first / BLOCK_ROWS])
			step = BLOCK_ROWS - 1;
		for (uint32_t i = 0; i < BLOCK_ROWS; i += step)
			if ((first ^ pattern[i]) < rows)
				visit(checker, index, &last, first ^ pattern[i], start + i);
	}
}

void checker_sweep(struct checker *checker)
{
	find_plain_blocks(checker);
	for (unsigned int view = 0; view < checker->map->views.count; view++)
		sweep_view(checker, view);
}
