// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turns a controller's rules into a table. RAM is first cut into zones, in each
 * of which one set of rules holds. Zones that share a rank must number their
 * rows together, and so form one group of the table.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "remapper/controller/vendor.h"

#define MAX_ZONES 256

struct zone {
	uint64_t start;
	struct controller_place place; /* of the start */
	unsigned int group;
};

struct zones {
	struct zone at[MAX_ZONES];
	unsigned int count;
};

static int find_zones(const struct controller *controller, struct zones *zones,
		      struct remap_error *error)
{
	for (size_t i = 0; i < CONTROLLER_MAX_RAM_RANGES; i++) {
		const struct extent *ram = &controller->ram[i];
		uint64_t address = ram->start;

		while (address < ram->start + ram->bytes) {
			struct zone *zone = &zones->at[zones->count];
			int err;

			if (zones->count == MAX_ZONES)
				return unsupported(
					error,
					"the rules cut RAM into more than %d parts" DUMP_AGAIN,
					MAX_ZONES);
			err = controller_locate(controller, address, &zone->place, error);
			if (err)
				return err;
			zone->start = address;
			zone->group = zones->count++;
			address = zone->place.end;
		}
	}
	return 0;
}

static bool share_a_rank(const struct zone *a, const struct zone *b)
{
	return a->place.socket == b->place.socket && a->place.ranks & b->place.ranks;
}

/* Zones may differ in the size of a piece, so the two positions are compared as fractions. */
static bool starts_before_end_of(const struct zone *a, const struct zone *b)
{
	unsigned __int128 start = a->place.position;
	unsigned __int128 end = b->place.position + (b->place.end - b->start);

	return start * b->place.piece_bytes < end * a->place.piece_bytes;
}

static void merge_groups(struct zones *zones, unsigned int a, unsigned int b)
{
	for (unsigned int i = 0; i < zones->count; i++)
		if (zones->at[i].group == max_u64(a, b))
			zones->at[i].group = min_u64(a, b);
}

static int join_zones(struct zones *zones, struct remap_error *error)
{
	for (const struct zone *a = zones->at; a < zones->at + zones->count; a++)
		for (const struct zone *b = zones->at; b < a; b++) {
			if (!share_a_rank(a, b))
				continue;
			if (starts_before_end_of(a, b) && starts_before_end_of(b, a))
				return unsupported(
					error,
					"the RAM at %#" PRIx64 " and at %#" PRIx64
					" decodes to the same rows of one rank" DUMP_AGAIN,
					b->start, a->start);
			merge_groups(zones, a->group, b->group);
		}
	return 0;
}

/* Until now a group has had the index of its first zone. */
static int number_groups(struct zones *zones, struct remap_error *error)
{
	unsigned int groups = 0;

	for (unsigned int i = 0; i < zones->count; i++) {
		struct zone *zone = &zones->at[i];

		if (zone->group == i)
			zone->group = groups++;
		else
			zone->group = zones->at[zone->group].group;
	}
	if (groups > MAP_MAX_GROUPS)
		return unsupported(
			error,
			"more than %d sets of ranks are not interleaved with each other; switch interleaving on in the firmware's setup",
			MAP_MAX_GROUPS);
	return 0;
}

/* How many pieces in sequence have row numbers in sequence. */
static uint64_t rising_pieces(const struct controller_place *place)
{
	unsigned int bits = 0;

	while (bits < place->row_bits && place->row_order[bits] == bits)
		bits++;
	return BIT(bits);
}

/* A zone may begin or end inside a piece, and that part is then a run of its own. */
static void add_runs(struct map *map, const struct zone *zone)
{
	const struct controller_place *place = &zone->place;
	uint64_t size = place->piece_bytes, rising = rising_pieces(place);

	for (uint64_t address = zone->start; address < place->end;) {
		uint64_t position = place->position + (address - zone->start);
		uint64_t piece = position / size, left = place->end - address;
		struct map_run *run = &map->runs[map->run_count++];

		run->start = address;
		run->bytes = min_u64(size - position % size, left);
		run->row = place_row_of_piece(place, piece);
		run->count = 1;
		if (run->bytes == size)
			run->count = min_u64(rising - piece % rising, left / size);
		run->group = zone->group;
		address += run->count * run->bytes;
	}
}

static int make_runs(struct map *map, const struct zones *zones, struct remap_error *error)
{
	uint64_t pieces = 0, runs = 0;

	for (const struct zone *zone = zones->at; zone < zones->at + zones->count; zone++) {
		uint64_t whole = (zone->place.end - zone->start) / zone->place.piece_bytes;

		/* Each end can add a part of a piece, and a run that is cut short. */
		pieces += whole + 2;
		runs += whole / rising_pieces(&zone->place) + 4;
	}
	if (!pieces || pieces > MAP_MAX_REGISTER_PIECES)
		return unsupported(
			error,
			"the rows cut memory into %" PRIu64
			" pieces, over the limit of %u; interleave more channels, as by switching sub-NUMA clustering off",
			pieces, MAP_MAX_REGISTER_PIECES);
	map->runs = calloc(runs, sizeof(*map->runs));
	if (!map->runs)
		return remap_fail(error, ENOMEM, "out of memory");
	for (unsigned int i = 0; i < zones->count; i++)
		add_runs(map, &zones->at[i]);
	return 0;
}

static void describe(const struct controller *controller, struct map *map)
{
	snprintf(map->description, sizeof(map->description),
		 "%s; sockets: %u, channels in use: %u, DIMMs: %u", controller->name,
		 controller->sockets, controller->channels, controller->dimms);
	snprintf(map->source, sizeof(map->source), "the memory controller's registers");
	snprintf(map->confidence, sizeof(map->confidence),
		 "decoded as Linux and illumos do; the decoder was not confirmed on hardware");
}

int controller_tabulate(const struct controller *controller, struct map *map,
			struct remap_error *error)
{
	struct zones zones = { 0 };
	int err = find_zones(controller, &zones, error);

	if (!err)
		err = join_zones(&zones, error);
	if (!err)
		err = number_groups(&zones, error);
	if (!err)
		err = make_runs(map, &zones, error);
	if (err)
		return err;
	describe(controller, map);
	dimm_needs_apply(&controller->needs, map);
	map->registers = controller->digest;
	return 0;
}
