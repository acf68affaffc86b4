// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Gathers the pieces of each row, wherever they lie, into consecutive DRAM
 * addresses. The largest row sets the size. One that falls short of it may have
 * memory that the table does not list, and its gap keeps it out of every pool.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "remapper/bits.h"
#include "remapper/forms.h"

#define MOST_ROW_BYTES BIT(30)

void table_forget(struct map *map)
{
	free(map->pieces);
	free(map->by_dram);
	map->pieces = NULL;
	map->by_dram = NULL;
	map->piece_count = 0;
	memset(map->twins, 0, sizeof(map->twins));
}

void map_release(struct map *map)
{
	table_forget(map);
	free(map->runs);
	map->runs = NULL;
	map->run_count = 0;
}

static void *append(char **end, const void *data, size_t bytes)
{
	if (!data)
		return NULL;
	*end += bytes;
	return memcpy(*end - bytes, data, bytes);
}

struct map *map_pack(const struct map *map)
{
	size_t runs = map->run_count * sizeof(*map->runs);
	size_t pieces = map->piece_count * sizeof(*map->pieces);
	size_t index = map->piece_count * sizeof(*map->by_dram);
	struct map *copy = malloc(sizeof(*map) + runs + pieces + index);
	char *end;

	if (!copy)
		return NULL;
	*copy = *map;
	end = (char *)(copy + 1);
	copy->runs = append(&end, map->runs, runs);
	copy->pieces = append(&end, map->pieces, pieces);
	copy->by_dram = append(&end, map->by_dram, index);
	return copy;
}

static int make_room(struct map *map, uint64_t pieces, struct remap_error *error)
{
	uint32_t most = map->registers ? MAP_MAX_REGISTER_PIECES : MAP_MAX_PIECES;

	if (!pieces || pieces > most)
		return remap_fail_at(error, map->lines[MAP_ROW][0],
				     "the rows cut memory into %" PRIu64
				     " pieces, over the limit of %u; check the rows",
				     pieces, most);
	map->pieces = calloc(pieces, sizeof(*map->pieces));
	map->by_dram = calloc(pieces, sizeof(*map->by_dram));
	return map->pieces && map->by_dram ? 0 : remap_fail(error, ENOMEM, "out of memory");
}

/* Until the size of a row is known, a piece holds its row in place of its DRAM address. */
static void add_piece(struct map *map, uint64_t phys, uint64_t bytes, uint32_t row)
{
	map->pieces[map->piece_count++] = (struct map_span){ phys, row, bytes };
}

/* Whether every view moves a row and its twin alike, so that the two can count as one. */
static bool views_keep_twins(const struct view_set *views, uint32_t twin)
{
	for (const struct view *view = views->view; view < views->view + views->count; view++)
		for (uint32_t bit = 1; bit < BIT(VIEW_BITS); bit *= 2) {
			uint32_t image = view_position(view, bit) ^ view_position(view, 0);

			if (bit == twin ? image != twin : image & twin)
				return false;
		}
	return true;
}

/* Finds the distance of coupled rows in all groups at once. @used has the bits of their rows. */
static int couple_all(struct map *map, uint64_t used, struct remap_error *error)
{
	if (map->coupled == MAP_COUPLED_HALF)
		map->coupled = BIT(bit_length(used / 2));
	if (map->coupled & (map->coupled - 1) || !(map->coupled & used))
		return remap_fail(error, EINVAL,
				  "coupled must be yes, no, or a power of two below the %" PRIu64
				  " rows of a bank",
				  BIT(bit_length(used)));
	if (!views_keep_twins(&map->views, map->coupled))
		return remap_fail(
			error, EINVAL,
			"the views do not keep rows %" PRIu64
			" apart together; chips that couple rows have 65536 or more, so check the map",
			map->coupled);
	for (unsigned int group = 0; group < MAP_MAX_GROUPS; group++)
		map->twins[group] = map->coupled;
	return 0;
}

/*
 * Groups of unlike DIMMs have banks of unlike size. A bank whose halves the views
 * tear apart is smaller than that of any chip that couples rows, and is left alone.
 */
static void couple_each(struct map *map, const uint32_t *used)
{
	map->coupled = 0;
	for (unsigned int group = 0; group < MAP_MAX_GROUPS; group++) {
		uint32_t half = BIT(bit_length(used[group] / 2));

		if (used[group] && views_keep_twins(&map->views, half))
			map->twins[group] = half;
		map->coupled = max_u64(map->coupled, map->twins[group]);
	}
}

/* Coupled rows become one. The upper twins' numbers stay empty, and so count as the host's. */
static int couple(struct map *map, struct remap_error *error)
{
	struct map_span *end = map->pieces + map->piece_count;
	uint32_t used[MAP_MAX_GROUPS] = { 0 }, all = 0;
	int err = 0;

	for (const struct map_span *piece = map->pieces; piece < end; piece++)
		used[piece->dram >> map->group_shift] |= piece->dram % BIT(map->group_shift);
	for (unsigned int group = 0; group < MAP_MAX_GROUPS; group++)
		all |= used[group];
	if (map->coupled_by_group)
		couple_each(map, used);
	else
		err = couple_all(map, all, error);
	if (err)
		return err;
	for (struct map_span *piece = map->pieces; piece < end; piece++)
		piece->dram &= ~(uint64_t)map->twins[piece->dram >> map->group_shift];
	return 0;
}

/* Sets the size of a row, and each piece's DRAM address. by_dram lends room for the offsets. */
static int place_pieces(struct map *map, struct remap_error *error)
{
	uint32_t *filled = calloc(map_rows(map), sizeof(*filled));

	if (!filled)
		return remap_fail(error, ENOMEM, "out of memory");
	map->row_bytes = 0;
	for (size_t i = 0; i < map->piece_count; i++) {
		const struct map_span *piece = &map->pieces[i];

		map->by_dram[i] = filled[piece->dram];
		map->row_bytes = max_u64(map->row_bytes, filled[piece->dram] + piece->bytes);
		filled[piece->dram] += piece->bytes;
	}
	free(filled);
	if (!map->row_bytes || map->row_bytes > MOST_ROW_BYTES)
		return remap_fail_at(error, map->lines[MAP_ROW][0],
				     "a row holds more than the limit of 1G; check the rows");
	for (size_t i = 0; i < map->piece_count; i++)
		map->pieces[i].dram = map->pieces[i].dram * map->row_bytes + map->by_dram[i];
	return 0;
}

static void join_pieces(struct map *map)
{
	struct map_span *last = map->pieces;

	for (const struct map_span *next = last + 1; next < map->pieces + map->piece_count; next++)
		if (next->phys == last->phys + last->bytes &&
		    next->dram == last->dram + last->bytes)
			last->bytes += next->bytes;
		else
			*++last = *next;
	map->piece_count = last - map->pieces + 1;
}

/* The pieces of one row are in order already, so a counting sort by rows is enough. */
static int sort_by_dram(struct map *map, struct remap_error *error)
{
	uint32_t *next = calloc(map_rows(map) + 1, sizeof(*next));

	if (!next)
		return remap_fail(error, ENOMEM, "out of memory");
	for (size_t i = 0; i < map->piece_count; i++)
		next[map_row_of(map, map->pieces[i].dram) + 1]++;
	for (uint32_t row = 1; row < map_rows(map); row++)
		next[row] += next[row - 1];
	for (size_t i = 0; i < map->piece_count; i++)
		map->by_dram[next[map_row_of(map, map->pieces[i].dram)]++] = i;
	free(next);
	return 0;
}

static int gather(struct map *map, struct remap_error *error)
{
	int err = 0;

	if (map->coupled || map->coupled_by_group)
		err = couple(map, error);
	if (!err)
		err = place_pieces(map, error);
	if (err)
		return err;
	join_pieces(map);
	return sort_by_dram(map, error);
}

int table_from_functions(struct map *map, struct remap_error *error)
{
	const struct map_span *end = map->spans + map->span_count;
	uint64_t pieces = 0, size = BIT(map->row_shift);
	int err;

	for (const struct map_span *span = map->spans; span < end; span++)
		pieces += DIV_ROUND_UP(span->dram + span->bytes, size) - span->dram / size;
	err = make_room(map, pieces, error);
	if (err)
		return err;
	for (const struct map_span *span = map->spans; span < end; span++)
		for (uint64_t done = 0, bytes; done < span->bytes; done += bytes) {
			bytes = min_u64(span->bytes - done, size - (span->dram + done) % size);
			add_piece(map, span->phys + done, bytes,
				  function_apply(&map->functions[MAP_ROW], span->dram + done));
		}
	return gather(map, error);
}

static int span_runs(struct map *map, struct remap_error *error)
{
	struct map_span *last = NULL;

	map->span_count = 0;
	for (const struct map_run *run = map->runs; run < map->runs + map->run_count; run++) {
		if (!last || run->start != last->phys + last->bytes) {
			if (map->span_count == MAP_MAX_SPANS)
				return remap_fail_at(
					error, map->lines[MAP_ROW][0],
					"the table has more than the limit of %d gaps; list all of memory",
					MAP_MAX_SPANS - 1);
			last = &map->spans[map->span_count++];
			*last = (struct map_span){ run->start, run->start, 0 };
		}
		last->bytes += run->count * run->bytes;
	}
	return 0;
}

/* A group's rows lie above the bits that views move, so that no view mixes two groups. */
int table_from_runs(struct map *map, struct remap_error *error)
{
	const struct map_run *end = map->runs + map->run_count;
	uint64_t pieces = 0, rows = 0, groups = 0;
	int err;

	if (map->board == MAP_BOARD_UNKNOWN)
		map->board = MAP_BOARD_FLAT;
	if (map->board != MAP_BOARD_FLAT || map->hole || map->top || map->offset)
		return remap_fail(
			error, EINVAL,
			"a table has physical addresses; drop board, hole, top and offset");
	for (const struct map_run *run = map->runs; run < end; run++) {
		pieces += run->count;
		rows |= run->row + run->count - 1;
		groups |= run->group;
	}
	map->group_shift = max_u64(bit_length(rows), VIEW_BITS);
	map->row_bits = map->group_shift + bit_length(groups);
	if (map->row_bits > MAP_MAX_FIELD_BITS)
		return remap_fail_at(
			error, map->lines[MAP_ROW][0],
			"groups and rows take %u bits, over the limit of %d; number them from 0",
			map->row_bits, MAP_MAX_FIELD_BITS);
	err = span_runs(map, error);
	if (!err)
		err = make_room(map, pieces, error);
	if (err)
		return err;
	for (const struct map_run *run = map->runs; run < end; run++)
		for (uint32_t i = 0; i < run->count; i++)
			add_piece(map, run->start + i * run->bytes, run->bytes,
				  run->group << map->group_shift | (run->row + i));
	return gather(map, error);
}

/* The first piece that ends above @address, which is physical or in DRAM. NULL if none does. */
static const struct map_span *search(const struct map *map, uint64_t address, bool in_dram)
{
	const struct map_span *found = NULL;

	for (size_t low = 0, high = map->piece_count; low < high;) {
		size_t middle = (low + high) / 2;
		const struct map_span *piece =
			&map->pieces[in_dram ? map->by_dram[middle] : middle];

		if ((in_dram ? piece->dram : piece->phys) + piece->bytes <= address) {
			low = middle + 1;
		} else {
			high = middle;
			found = piece;
		}
	}
	return found;
}

uint64_t table_to_dram(const struct map *map, uint64_t phys, uint64_t *dram)
{
	const struct map_span *piece = search(map, phys, false);

	if (!piece || piece->phys > phys)
		return 0;
	*dram = phys - piece->phys + piece->dram;
	return piece->phys + piece->bytes - phys;
}

uint64_t table_to_phys(const struct map *map, uint64_t dram, uint64_t *phys)
{
	const struct map_span *piece = search(map, dram, true);

	if (!piece || piece->dram > dram)
		return 0;
	*phys = dram - piece->dram + piece->phys;
	return piece->dram + piece->bytes - dram;
}

uint64_t table_next_dram(const struct map *map, uint64_t dram)
{
	const struct map_span *piece = search(map, dram, true);

	return piece ? max_u64(piece->dram, dram) : UINT64_MAX;
}

static int compare_run(const void *key, const void *member)
{
	const struct map_run *run = member;
	uint64_t phys = *(const uint64_t *)key;

	return phys < run->start ? -1 : phys - run->start >= run->count * run->bytes;
}

bool table_decode(const struct map *map, uint64_t phys, union map_coords *coords)
{
	const struct map_run *run =
		bsearch(&phys, map->runs, map->run_count, sizeof(*run), compare_run);
	uint64_t dram;

	if (!run || !table_to_dram(map, phys, &dram))
		return false;
	*coords = (union map_coords){
		.channel = run->group,
		.row = run->row + (phys - run->start) / run->bytes,
		.column = dram % map->row_bytes >> MAP_WORD_BITS,
	};
	return true;
}

bool table_encode(const struct map *map, const union map_coords *coords, uint64_t *phys)
{
	uint32_t twin = map->twins[coords->channel % MAP_MAX_GROUPS];
	uint64_t row = (uint64_t)coords->channel << map->group_shift | (coords->row & ~twin);
	union map_coords found;

	return table_to_phys(map,
			     row * map->row_bytes + ((uint64_t)coords->column << MAP_WORD_BITS),
			     phys) &&
	       table_decode(map, *phys, &found) &&
	       !memcmp(found.field, coords->field, sizeof(found.field));
}
