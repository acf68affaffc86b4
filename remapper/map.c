// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>

#include "remapper/bits.h"
#include "remapper/forms.h"

#define FOUR_GIB BIT(32)

const char *map_field_name(enum map_field field)
{
	static const char *const names[MAP_FIELDS] = { "channel", "dimm", "rank",
						       "bank",	  "row",  "column" };

	return names[field];
}

const char *map_board_name(enum map_board board)
{
	static const char *const names[MAP_BOARDS] = { "flat", "intel", "amd", "unknown" };

	return names[board];
}

static int check_board(struct map *map, struct remap_error *error)
{
	if (map->board == MAP_BOARD_UNKNOWN && (map->hole || map->top || map->offset))
		map->board = map->offset ? MAP_BOARD_AMD : MAP_BOARD_INTEL;
	if ((map->hole || map->top) && map->board != MAP_BOARD_INTEL)
		return remap_fail(
			error, EINVAL,
			"hole and top are for Intel boards; drop them, or set board to intel");
	if (map->offset && map->board != MAP_BOARD_AMD)
		return remap_fail(error, EINVAL,
				  "offset is for AMD boards; drop it, or set board to amd");
	if (!map->hole != !map->top)
		return remap_fail(
			error, EINVAL,
			"hole (the end of low RAM) and top (the installed bytes) go together; give both");
	if ((map->hole | map->top | map->offset) % BIT(MAP_FRAME_BITS))
		return remap_fail(error, EINVAL, "hole, top and offset must be multiples of 4K");
	if (map->hole >= FOUR_GIB || map->offset >= FOUR_GIB)
		return remap_fail(error, EINVAL, "hole and offset must be below 4G");
	if (map->top > BIT(map->address_bits))
		return remap_fail(error, EINVAL,
				  "top is %#" PRIx64 ", but the map covers only %#" PRIx64
				  " bytes; choose the map for this population of DIMMs",
				  map->top, BIT(map->address_bits));
	return 0;
}

static void add_span(struct map *map, uint64_t phys, uint64_t dram, uint64_t dram_end)
{
	if (dram < dram_end)
		map->spans[map->span_count++] = (struct map_span){ phys, dram, dram_end - dram };
}

static void lay_out_spans(struct map *map)
{
	uint64_t size = BIT(map->address_bits);

	map->span_count = 0;
	if (map->hole) {
		add_span(map, 0, 0, min_u64(map->hole, map->top));
		add_span(map, FOUR_GIB, FOUR_GIB, map->top);
		add_span(map, max_u64(map->top, FOUR_GIB), map->hole, min_u64(map->top, FOUR_GIB));
	} else if (map->offset) {
		add_span(map, 0, 0, min_u64(FOUR_GIB - map->offset, size));
		add_span(map, FOUR_GIB, FOUR_GIB - map->offset, size);
	} else {
		add_span(map, 0, 0, size);
	}
}

static int finish_xor(struct map *map, struct remap_error *error)
{
	int err = functions_finish(map, error);

	if (!err)
		err = check_board(map, error);
	if (err)
		return err;
	lay_out_spans(map);
	map->row_bits = map->group_shift = map->functions[MAP_ROW].bits;
	map->row_bytes = BIT(map->row_shift);
	if (functions_have_row_on_top(map) && !map->coupled && !map->coupled_by_group)
		return 0;
	return table_from_functions(map, error);
}

int map_finish(struct map *map, struct remap_error *error)
{
	table_forget(map);
	view_set_build(&map->views, map->features, &map->remaps);
	if (map->row_span) {
		int err = stated_finish(map, error);

		if (err)
			return err;
	} else if (map->run_count) {
		return table_from_runs(map, error);
	}
	return finish_xor(map, error);
}

bool map_lacks_board(const struct map *map)
{
	return map->board != MAP_BOARD_FLAT && !map->hole && !map->offset;
}

static uint64_t to_linear(const struct map *map, uint64_t phys, uint64_t *linear)
{
	for (const struct map_span *span = map->spans; span < map->spans + map->span_count; span++)
		if (phys - span->phys < span->bytes) {
			*linear = phys - span->phys + span->dram;
			return span->bytes - (phys - span->phys);
		}
	return 0;
}

static uint64_t from_linear(const struct map *map, uint64_t linear, uint64_t *phys)
{
	for (const struct map_span *span = map->spans; span < map->spans + map->span_count; span++)
		if (linear - span->dram < span->bytes) {
			*phys = linear - span->dram + span->phys;
			return span->bytes - (linear - span->dram);
		}
	return 0;
}

uint64_t map_to_dram(const struct map *map, uint64_t phys, uint64_t *dram)
{
	return map->pieces ? table_to_dram(map, phys, dram) : to_linear(map, phys, dram);
}

uint64_t map_to_phys(const struct map *map, uint64_t dram, uint64_t *phys)
{
	return map->pieces ? table_to_phys(map, dram, phys) : from_linear(map, dram, phys);
}

/* Linear addresses have no gaps. */
uint64_t map_next_dram(const struct map *map, uint64_t dram)
{
	uint64_t phys;

	if (map->pieces)
		return table_next_dram(map, dram);
	return from_linear(map, dram, &phys) ? dram : UINT64_MAX;
}

bool map_decode(const struct map *map, uint64_t phys, union map_coords *coords)
{
	uint64_t linear;

	if (map->run_count)
		return table_decode(map, phys, coords);
	if (map->row_span || !to_linear(map, phys, &linear))
		return false;
	for (int field = 0; field < MAP_FIELDS; field++)
		coords->field[field] = function_apply(&map->functions[field], linear);
	return true;
}

bool map_encode(const struct map *map, const union map_coords *coords, uint64_t *phys)
{
	uint64_t linear = 0;

	if (map->run_count)
		return table_encode(map, coords, phys);
	for (int field = 0; field < MAP_FIELDS; field++) {
		if (coords->field[field] >> map->functions[field].bits)
			return false;
		for (uint32_t left = coords->field[field]; left; left &= left - 1)
			linear ^= map->inverse[field][__builtin_ctz(left)];
	}
	return !map->row_span && from_linear(map, linear, phys);
}

/* Rows and columns share the address pins, and mirroring crosses the bank pins too. */
static void mirror(const struct view_step *step, union map_coords *coords)
{
	coords->row = view_step_apply(step, coords->row);
	coords->column = view_step_apply(step, coords->column);
	coords->bank = swap_bits(coords->bank, 0, 1);
	if (step->kind == STEP_MIRROR_DDR4)
		coords->bank = swap_bits(coords->bank, 2, 3);
}

void map_apply_remaps(const struct map *map, union map_coords *coords)
{
	for (unsigned int i = 0; i < map->remaps.count; i++) {
		const struct view_step *step = &map->remaps.steps[i];

		if (!view_step_is_mirror(step))
			coords->row = view_step_apply(step, coords->row);
		else if (coords->rank % 2)
			mirror(step, coords);
	}
}
