// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "flips/rows.h"

/*
 * Half-Double reaches this far. An owner within it is never ruled out by a nearer one, and a flip
 * that is further from everyone is not expected.
 */
#define HAMMER_ROWS 2

/* Distances here are in the map's rows, which for a stated map are cells of memory. */
struct rows {
	const struct map *map;
	GArray *holders;  /* struct owner; the first is nobody */
	uint16_t *holder; /* by row: an index into those */
	unsigned int reach;
	unsigned int widest_fence;
};

struct sighting {
	unsigned int holder, distance, view;
};

struct rows *rows_new(const struct map *map)
{
	struct rows *rows = g_new0(struct rows, 1);

	rows->map = map;
	rows->holders = g_array_set_size(g_array_new(false, true, sizeof(struct owner)), 1);
	rows->holder = g_new0(uint16_t, map_rows(map));
	rows->reach = map_fence(map, map_guard_rows(map, HAMMER_ROWS));
	rows->widest_fence = rows->reach;
	return rows;
}

void rows_free(struct rows *rows)
{
	for (unsigned int i = 0; i < rows->holders->len; i++)
		g_free((char *)g_array_index(rows->holders, struct owner, i).name);
	g_array_unref(rows->holders);
	g_free(rows->holder);
	g_free(rows);
}

static void paint(struct rows *rows, const struct extent *extent, uint16_t holder)
{
	uint64_t done = 0, dram, run;

	while (done < extent->bytes &&
	       (run = map_to_dram(rows->map, extent->start + done, &dram))) {
		run = MIN(run, extent->bytes - done);
		for (uint64_t row = map_row_of(rows->map, dram);
		     row <= map_row_of(rows->map, dram + run - 1); row++)
			rows->holder[row] = holder;
		done += run;
	}
}

void rows_give(struct rows *rows, struct owner owner, unsigned int fence_rows,
	       const struct extent_list *memory)
{
	for (size_t i = 0; i < memory->count; i++)
		paint(rows, &memory->at[i], rows->holders->len);
	owner.name = g_strdup(owner.name);
	g_array_append_val(rows->holders, owner);
	rows->widest_fence = MAX(rows->widest_fence, map_fence(rows->map, fence_rows));
}

/* Nobody holds a position beyond the ends of the bank, which includes the rows of other groups. */
static unsigned int holder_at(const struct rows *rows, const struct view *view, uint32_t row,
			      int offset)
{
	uint32_t other = view_row(view, view_position(view, row) + offset);

	if ((other ^ row) >> rows->map->group_shift)
		return 0;
	return rows->holder[other];
}

/* Keeps one sighting of each holder, which is the nearest. */
static void note(GArray *seen, struct sighting new)
{
	for (unsigned int i = 0; i < seen->len; i++) {
		struct sighting *old = &g_array_index(seen, struct sighting, i);

		if (old->holder != new.holder)
			continue;
		if (new.distance < old->distance)
			*old = new;
		return;
	}
	g_array_append_val(seen, new);
}

/*
 * Only the nearest holder in a view counts, since the rows beside a hammered one flip first. A
 * stated map does not know the order of rows, so there all that are within reach count.
 */
static void look_along(const struct rows *rows, uint32_t row, unsigned int view, GArray *seen)
{
	int limit = rows->widest_fence;

	for (int distance = 1; distance <= limit; distance++)
		for (int side = -1; side <= 1; side += 2) {
			unsigned int holder =
				holder_at(rows, &rows->map->views.view[view], row, side * distance);

			if (!holder)
				continue;
			note(seen, (struct sighting){ holder, distance, view });
			limit = rows->map->row_span ? (int)rows->reach : distance;
		}
}

static int by_distance(const void *a, const void *b)
{
	const struct sighting *left = a, *right = b;

	if (left->distance != right->distance)
		return (int)left->distance - (int)right->distance;
	return (int)left->holder - (int)right->holder;
}

static void add_neighbour(const struct rows *rows, struct flip *flip, const struct sighting *seen,
			  unsigned int least)
{
	struct owner owner = g_array_index(rows->holders, struct owner, seen->holder);

	flip->neighbours[flip->nr_neighbours++] = (struct neighbour){
		.owner = { owner.kind, g_intern_string(owner.name) },
		.distance = seen->distance,
		.view = g_intern_string(view_name(&rows->map->views.view[seen->view]).text),
		.nearest = seen->distance == least || rows->map->row_span,
	};
}

void rows_find_neighbours(const struct rows *rows, struct flip *flip)
{
	g_autoptr(GArray) seen = g_array_new(false, false, sizeof(struct sighting));
	const struct sighting *sorted;
	union map_coords coords;
	uint64_t dram;
	uint32_t row;

	if (!map_to_dram(rows->map, flip->address, &dram))
		return;
	row = map_row_of(rows->map, dram);
	/* People are told the controller's number, which 'zebram map decode' prints too. */
	flip->row = map_decode(rows->map, flip->address, &coords) ? coords.row : row;
	for (unsigned int view = 0; view < rows->map->views.count; view++)
		look_along(rows, row, view, seen);
	g_array_sort(seen, by_distance);
	sorted = (const void *)seen->data;

	flip->far = !seen->len || sorted[0].distance > rows->reach;
	flip->nr_neighbours = 0;
	for (unsigned int i = 0; i < MIN(seen->len, FLIP_MAX_NEIGHBOURS); i++)
		if (sorted[i].distance <= MAX(sorted[0].distance, rows->reach))
			add_neighbour(rows, flip, &sorted[i], sorted[0].distance);
}
