// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * decoded-plans DUMP MAP PARAMETERS SEED
 *
 * Fills a random pool with random domains by MAP, and judges the result by the
 * decoder of DUMP. The judge uses neither the table nor the checker: it decodes
 * all of RAM, notes who has each row of each rank, and measures the gaps. It
 * prints the number of domains, and the violations of invariants 1 and 2.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "remapper/bits.h"
#include "remapper/controller/controller.h"
#include "remapper/format.h"
#include "remapper/plan.h"

#define MAX_DOMAINS 40
#define HOST MAX_DOMAINS
#define MAX_SETS 64
#define ROWS (1u << VIEW_BITS)
#define WINDOW_ROWS 2048
#define MOST_FENCE_ROWS 8
#define FRAME BIT(MAP_FRAME_BITS)

/* A bit for each owner. */
struct row {
	uint64_t safe, guard;
};

/* Ranks that the controller interleaves. */
static struct set {
	unsigned int socket;
	uint64_t ranks;
	struct row *rows;
} sets[MAX_SETS];

static struct controller controller;
static struct layout_domain domains[MAX_DOMAINS + 1];
static struct remap_error error;
static uint64_t seed;

static uint64_t random_below(uint64_t limit)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 16) % limit;
}

static char *read_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t room = 0;

	if (!file || getdelim(&text, &room, 0, file) < 0)
		err(2, "%s", path);
	fclose(file);
	return text;
}

/* Rows at the start of memory, around the PCI hole, at the end, and in two random places. */
static void choose_pool(const struct map *map, struct extent_list *pool)
{
	const struct map_span *last = &map->spans[map->span_count - 1];
	const uint64_t places[] = { 0, map->spans[0].bytes - 1, last->phys + last->bytes - 1,
				    last->phys + random_below(last->bytes),
				    last->phys + random_below(last->bytes) };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		uint64_t dram, row, first;

		map_to_dram(map, places[i], &dram);
		row = map_row_of(map, dram);
		first = row - min_u64(row, WINDOW_ROWS / 4 + random_below(WINDOW_ROWS / 2));
		if (extent_list_add_rows(pool, map, first,
					 min_u64(first + WINDOW_ROWS, map_rows(map))))
			errx(2, "out of memory");
	}
	/* The host always has the first frame, and here a few more within the pool. */
	for (size_t i = 0, count = pool->count; i < 6; i++) {
		struct extent *extent = &pool->at[i ? random_below(count) : 0];
		uint64_t end = extent->start + extent->bytes, kept = 0;

		if (!extent->bytes)
			continue;
		if (i)
			kept = random_below(extent->bytes / FRAME) * FRAME;
		extent->bytes = kept;
		kept += extent->start + FRAME;
		if (extent_list_add(pool, kept, end - kept))
			errx(2, "out of memory");
	}
	extent_list_normalize(pool);
}

static void fill_pool(struct layout *layout)
{
	uint64_t most_rows = WINDOW_ROWS / 4;

	while (layout->domain_count < MAX_DOMAINS && most_rows) {
		uint64_t most_frames = most_rows * map_row_bytes(layout->map) / FRAME;
		struct plan_request request = {
			.policy = random_below(2) ? LAYOUT_ZEBRA : LAYOUT_FENCED,
			.safe_bytes = (1 + random_below(most_frames)) * FRAME,
			.guard_rows = 1 + random_below(2),
			.fence_rows = random_below(4) ? MOST_FENCE_ROWS : 2,
		};
		struct plan_failure failure;

		if (plan_domain(layout, &request, &domains[layout->domain_count], &failure))
			most_rows /= 2;
		else
			layout->domain_count++;
	}
}

static struct row *rows_of(const struct controller_place *place)
{
	for (struct set *set = sets; set < sets + MAX_SETS; set++) {
		if (!set->rows)
			*set = (struct set){ place->socket, place->ranks,
					     calloc(ROWS, sizeof(struct row)) };
		if (set->rows && set->socket == place->socket && set->ranks == place->ranks)
			return set->rows;
	}
	errx(2, "too many sets of ranks");
}

/* Whoever can open a coupled row opens its twin too. */
static void enter(uint64_t start, uint64_t end, struct row owner)
{
	struct controller_place place;

	while (start < end) {
		uint32_t twin = 0;
		struct row *rows;

		if (controller_locate(&controller, start, &place, &error))
			errx(2, "%s", error.text);
		if (controller.needs.coupled)
			twin = BIT(place.row_bits - 1);
		rows = rows_of(&place);
		rows[place.row].safe |= owner.safe;
		rows[place.row].guard |= owner.guard;
		rows[place.row ^ twin] = rows[place.row];
		start = min_u64(start + place.piece_bytes - place.position % place.piece_bytes,
				place.end);
	}
}

static void enter_list(const struct extent_list *list, struct row owner)
{
	for (const struct extent *extent = list->at; extent < list->at + list->count; extent++)
		enter(extent->start, extent->start + extent->bytes, owner);
}

static void enter_host(const struct extent_list *pool)
{
	const struct row host = { .safe = BIT(HOST) };

	for (size_t i = 0; i < CONTROLLER_MAX_RAM_RANGES; i++) {
		uint64_t start = controller.ram[i].start, end = start + controller.ram[i].bytes;

		for (const struct extent *own = pool->at; own < pool->at + pool->count; own++) {
			enter(start, min_u64(own->start, end), host);
			start = max_u64(start, own->start + own->bytes);
		}
		enter(start, end, host);
	}
}

static uint64_t fence_violations, guard_violations;

/* @other lies @distance rows from @row, which is the domain's with index @owner. */
static void judge_pair(unsigned int owner, struct row row, struct row other, unsigned int distance)
{
	const struct layout_domain *domain = &domains[owner];

	if (distance <= domain->fence_rows && (other.safe | other.guard) & ~BIT(owner))
		fence_violations++;
	if (!distance && row.safe & row.guard)
		guard_violations++;
	if (distance && distance <= domain->guard_rows && row.safe & other.safe & BIT(owner))
		guard_violations++;
}

static void judge(const struct row *rows, const struct view *view)
{
	for (uint32_t row = 0; row < ROWS; row++) {
		uint64_t owners = (rows[row].safe | rows[row].guard) & ~BIT(HOST);

		for (int step = -MOST_FENCE_ROWS; owners && step <= MOST_FENCE_ROWS; step++) {
			uint32_t position = view_position(view, row) + step;

			if (position < ROWS)
				judge_pair(__builtin_ctzll(owners), rows[row],
					   rows[view_row(view, position)], abs(step));
		}
	}
}

/* A rank can be in several sets, and then has the owners of them all. */
static void judge_set(const struct set *set, const struct view_set *views)
{
	static struct row rows[ROWS];

	memset(rows, 0, sizeof(rows));
	for (const struct set *other = sets; other < sets + MAX_SETS && other->rows; other++) {
		if (other->socket != set->socket || !(other->ranks & set->ranks))
			continue;
		for (uint32_t row = 0; row < ROWS; row++) {
			rows[row].safe |= other->rows[row].safe;
			rows[row].guard |= other->rows[row].guard;
		}
	}
	for (unsigned int i = 0; i < views->count; i++)
		judge(rows, &views->view[i]);
}

int main(int argc, char **argv)
{
	static struct map map;
	static struct dump dump;
	static struct layout layout = { .map = &map, .domains = domains };
	struct view_set views;

	if (argc != 5)
		errx(2, "usage: decoded-plans DUMP MAP PARAMETERS SEED");
	seed = strtoull(argv[4], NULL, 10);
	if (dump_read(&dump, read_file(argv[1]), &error) ||
	    controller_open(&controller, &dump, &error) ||
	    map_read_with(&map, read_file(argv[2]), *argv[3] ? argv[3] : NULL, &error))
		errx(2, "%s", error.text);
	choose_pool(&map, &layout.pool);
	fill_pool(&layout);

	enter_host(&layout.pool);
	for (size_t i = 0; i < layout.domain_count; i++) {
		enter_list(&domains[i].safe, (struct row){ .safe = BIT(i) });
		enter_list(&domains[i].guard, (struct row){ .guard = BIT(i) });
	}
	view_set_build(&views, controller.needs.features, &(struct view){ 0 });
	for (const struct set *set = sets; set < sets + MAX_SETS && set->rows; set++)
		judge_set(set, &views);
	printf("%zu %llu %llu\n", layout.domain_count, (unsigned long long)fence_violations,
	       (unsigned long long)guard_violations);
	return 0;
}
