// SPDX-License-Identifier: GPL-2.0-or-later
/* The algebra of XOR maps. */
#include <errno.h>

#include "remapper/bits.h"
#include "remapper/forms.h"

/* What a rank opens at once: 4 KiB on DDR5's subchannels, else 8 KiB. */
#define LEAST_COLUMN_BITS 9
#define MOST_COLUMN_BITS 10

static uint64_t bits_used(const struct map_function *function)
{
	uint64_t used = 0;

	for (unsigned int i = 0; i < function->bits; i++)
		used |= function->masks[i];
	return used;
}

/* As many functions as address bits, and one row to a page. */
static int check_shape(struct map *map, struct remap_error *error)
{
	const struct map_function *row = &map->functions[MAP_ROW];
	unsigned int functions = 0, line = map->lines[MAP_ROW][0];
	uint64_t used = 0;

	for (int field = 0; field < MAP_FIELDS; field++) {
		const struct map_function *function = &map->functions[field];

		if (function->bits > MAP_MAX_FIELD_BITS)
			return remap_fail(
				error, EINVAL,
				"the %s has %u bits, over the limit of %d; check its list",
				map_field_name(field), function->bits, MAP_MAX_FIELD_BITS);
		used |= bits_used(function);
		functions += function->bits;
	}
	if (!bits_used(row))
		return remap_fail(error, EINVAL,
				  "the map has no row bits, so it cannot place rows; add them");
	if (used >> MAP_MAX_BITS || used % BIT(MAP_WORD_BITS))
		return remap_fail(error, EINVAL, "functions may use only address bits %d to %d",
				  MAP_WORD_BITS, MAP_MAX_BITS - 1);
	map->address_bits = bit_length(used);
	if (functions != map->address_bits - MAP_WORD_BITS)
		return remap_fail_at(
			error, line,
			"address bits %d to %u need %u functions, but the map has %u; give one for each bit of channel, DIMM, rank, bank, row and column",
			MAP_WORD_BITS, map->address_bits - 1, map->address_bits - MAP_WORD_BITS,
			functions);
	map->row_shift = __builtin_ctzll(bits_used(row));
	if (map->row_shift < MAP_FRAME_BITS)
		return remap_fail_at(
			error, line,
			"a 4 KiB page spans several rows, so no placement can isolate it; the lowest row bit must be %d or above",
			MAP_FRAME_BITS);
	return 0;
}

/* The XOR of the address bits in @mask equals the XOR of the coordinate bits in @coords. */
struct equation {
	uint64_t mask;
	union map_coords coords;
};

static void add_equation(struct equation *to, const struct equation *from)
{
	to->mask ^= from->mask;
	for (int field = 0; field < MAP_FIELDS; field++)
		to->coords.field[field] ^= from->coords.field[field];
}

/* One step of Gauss-Jordan elimination. False if @new follows from those before it. */
static bool eliminate(struct equation solved[MAP_MAX_BITS], struct equation new)
{
	unsigned int pivot;

	for (unsigned int bit = 0; bit < MAP_MAX_BITS; bit++)
		if (new.mask & BIT(bit))
			add_equation(&new, &solved[bit]);
	if (!new.mask)
		return false;
	pivot = __builtin_ctzll(new.mask);
	for (unsigned int bit = 0; bit < MAP_MAX_BITS; bit++)
		if (solved[bit].mask & BIT(pivot))
			add_equation(&solved[bit], &new);
	solved[pivot] = new;
	return true;
}

static int invert(struct map *map, struct remap_error *error)
{
	struct equation solved[MAP_MAX_BITS] = { 0 };

	for (int field = 0; field < MAP_FIELDS; field++)
		for (unsigned int i = 0; i < map->functions[field].bits; i++) {
			struct equation new = { .mask = map->functions[field].masks[i] };

			new.coords.field[field] = BIT(i);
			if (!eliminate(solved, new))
				return remap_fail_at(
					error, map->lines[field][i],
					"the map is singular: bit %u of the %s follows from other functions, so two addresses would share a cell; check the functions",
					i, map_field_name(field));
		}
	for (int field = 0; field < MAP_FIELDS; field++)
		for (unsigned int i = 0; i < map->functions[field].bits; i++) {
			map->inverse[field][i] = 0;
			for (unsigned int bit = 0; bit < MAP_MAX_BITS; bit++)
				if (solved[bit].coords.field[field] & BIT(i))
					map->inverse[field][i] |= BIT(bit);
		}
	return 0;
}

int functions_finish(struct map *map, struct remap_error *error)
{
	int err = check_shape(map, error);

	if (err)
		return err;
	return invert(map, error);
}

bool functions_have_row_on_top(const struct map *map)
{
	const struct map_function *row = &map->functions[MAP_ROW];

	for (unsigned int i = 0; i < row->bits; i++)
		if (row->masks[i] != BIT(map->address_bits - row->bits + i))
			return false;
	return true;
}

uint32_t function_apply(const struct map_function *function, uint64_t linear)
{
	uint32_t value = 0;

	for (unsigned int i = 0; i < function->bits; i++)
		value |= (uint32_t)__builtin_parityll(linear & function->masks[i]) << i;
	return value;
}

int functions_add_column(struct map *map, struct remap_error *error)
{
	const struct map_function *bank = &map->functions[MAP_BANK];
	const struct map_function *row = &map->functions[MAP_ROW];
	struct map_function *column = &map->functions[MAP_COLUMN];
	unsigned int top = bit_length(bits_used(row)), line = 0;
	struct equation solved[MAP_MAX_BITS] = { 0 };
	int left = (int)top - MAP_WORD_BITS - (int)row->bits;

	for (unsigned int i = 0; i < row->bits; i++)
		eliminate(solved, (struct equation){ .mask = row->masks[i] });
	for (unsigned int i = 0; i < bank->bits; i++, left--) {
		line = map->lines[MAP_BANK][i];
		if (bank->masks[i] >> top)
			return remap_fail_at(
				error, line,
				"the function uses bit %u, above the row bits; give the row bits up to the top of memory",
				bit_length(bank->masks[i]) - 1);
		if (!eliminate(solved, (struct equation){ .mask = bank->masks[i] }))
			return remap_fail_at(
				error, line,
				"the map is singular: this function follows from the row bits and those before it; remove it, or check the row bits");
	}
	if (left < LEAST_COLUMN_BITS || left > MOST_COLUMN_BITS)
		return remap_fail_at(
			error, line,
			"%u functions and these row bits leave %d column bits, where DRAM has %d or %d; %s",
			bank->bits, left, LEAST_COLUMN_BITS, MOST_COLUMN_BITS,
			left > MOST_COLUMN_BITS
				? "add the missing function, or start the row bits lower"
				: "remove the false function, or start the row bits higher");
	for (unsigned int bit = MAP_WORD_BITS; bit < top; bit++)
		if (eliminate(solved, (struct equation){ .mask = BIT(bit) }))
			column->masks[column->bits++] = BIT(bit);
	return 0;
}
