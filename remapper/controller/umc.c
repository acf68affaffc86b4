// SPDX-License-Identifier: GPL-2.0-or-later
/* The facts are from illumos (umc.h, zen_umc_decode.c) and Linux (amd64_edac.c). */
#include <inttypes.h>

#include "remapper/controller/umc.h"

#define UMC_FIRST 0x50000
#define UMC_STRIDE 0x100000
#define UMC_BASE 0x00
#define UMC_SECOND_BASE 0x10
#define UMC_MASK 0x20
#define UMC_CONFIG 0x100

/* Bases and masks leave out the address bits below this one. */
#define RANGE_SHIFT 9
/* Below this bit, a channel's address depends on the fabric's hash, which is not followed. */
#define LOWEST_EXACT_BIT 14

#define CHANNEL "channel %u of socket %u "
#define CHANNEL_OF(umc) (umc)->id.channel, (umc)->id.node

static const struct generation {
	/* DDR4 has a mask and a row layout for each DIMM, and DDR5 for each chip select. */
	unsigned int selects_per_layout;
	uint32_t second_mask, address_config, address_select, rank_select, dimm_config, select_hash;
	uint32_t captured[7][2]; /* from the first address to the second */
} generations[] = {
	{ 2,
	  0x28,
	  0x30,
	  0x40,
	  0x70,
	  0x80,
	  0xe8,
	  { { 0x00, 0x34 }, { 0x40, 0x44 }, { 0x50, 0x5c }, { 0x70, 0x84 }, { 0xc8, 0xec } } },
	{ 1, 0x30, 0x40, 0x50, 0x80, 0x90, 0xc8, { { 0x00, 0xa8 }, { 0xb0, 0xcc } } },
};

static const uint8_t rows_in_order[VIEW_BITS] = { 0, 1,	 2,  3,	 4,  5,	 6,  7,	 8,
						  9, 10, 11, 12, 13, 14, 15, 16, 17 };

void umc_capture(struct capture *capture, struct umc_id id)
{
	const struct generation *generation = &generations[id.ddr5];
	uint32_t umc = UMC_FIRST + id.channel * UMC_STRIDE;

	for (size_t i = 0; generation->captured[i][1]; i++)
		capture_range(capture, DUMP_SMN, id.node, umc + generation->captured[i][0],
			      umc + generation->captured[i][1]);
	capture_one(capture, DUMP_SMN, id.node, umc + UMC_CONFIG);
}

/* Register number @index of the array that starts at @first. */
static uint32_t get(const struct umc *umc, const struct dump *dump, uint32_t first,
		    unsigned int index)
{
	return dump_get(dump, DUMP_SMN, umc->id.node,
			UMC_FIRST + umc->id.channel * UMC_STRIDE + first + 4 * index);
}

static bool inverts_rows(const struct umc *umc, const struct dump *dump, unsigned int layout)
{
	uint32_t first = generations[umc->id.ddr5].rank_select;

	if (umc->id.ddr5)
		return field(get(umc, dump, first, layout), 31, 28);
	return field(get(umc, dump, first, layout) | get(umc, dump, first + 8, layout), 19, 16);
}

static int add_range(struct umc *umc, const struct dump *dump, unsigned int chip_select,
		     bool second, struct remap_error *error)
{
	const struct generation *generation = &generations[umc->id.ddr5];
	unsigned int layout = chip_select / generation->selects_per_layout;
	uint32_t base = get(umc, dump, second ? UMC_SECOND_BASE : UMC_BASE, chip_select);
	uint32_t mask = get(umc, dump, second ? generation->second_mask : UMC_MASK, layout);
	uint32_t config = get(umc, dump, generation->address_config, layout);
	struct umc_range range = {
		.base = field(base, 31, 1) << RANGE_SHIFT,
		.mask = field(mask, 31, 1) << RANGE_SHIFT | (BIT(RANGE_SHIFT) - 1),
		.chip_select = chip_select,
		.row_start = 12 + field(get(umc, dump, generation->address_select, layout), 27, 24),
		.row_bits = 10 + field(config, 11, 8),
	};
	uint64_t free_rows = range.mask >> range.row_start;

	if (!field(base, 0, 0))
		return 0;
	if (!umc->id.ddr5 && field(config, 15, 12))
		return unsupported(
			error, CHANNEL "takes high row bits from a second place" USE_ANOTHER_MAP,
			CHANNEL_OF(umc));
	if (inverts_rows(umc, dump, layout))
		return unsupported(error, CHANNEL "uses row inversion" USE_ANOTHER_MAP,
				   CHANNEL_OF(umc));
	if (range.row_start < LOWEST_EXACT_BIT || range.row_bits > VIEW_BITS)
		return unsupported(
			error, CHANNEL "has %u row bits from bit %u on, as no DIMM does" DUMP_AGAIN,
			CHANNEL_OF(umc), range.row_bits, range.row_start);
	if (free_rows & (free_rows + 1))
		return unsupported(error,
				   CHANNEL "chooses a chip select by a row bit" USE_ANOTHER_MAP,
				   CHANNEL_OF(umc));
	range.base &= ~range.mask;
	umc->ranges[umc->range_count++] = range;
	umc->enabled |= BIT(chip_select);
	return 0;
}

static enum dimm_type type_of(const struct umc *umc, const struct dump *dump)
{
	uint64_t code = field(get(umc, dump, UMC_CONFIG, 0), 2, 0);

	if (code == 5 || code == 6)
		return DIMM_LPDDR;
	if (code == 1 && umc->id.ddr5)
		return DIMM_DDR5;
	if (code == 0 && !umc->id.ddr5)
		return DIMM_DDR4;
	return DIMM_TYPE_UNKNOWN;
}

static struct dimm_kind kind_of(const struct umc *umc, const struct dump *dump, unsigned int dimm)
{
	uint32_t config = get(umc, dump, generations[umc->id.ddr5].dimm_config, dimm);
	struct dimm_kind kind = { .type = type_of(umc, dump) };
	bool load_reduced = field(config, 5, 5), stacked = field(config, 3, 2);

	/* A blank register would mean unbuffered x8 chips, which a server is unlikely to have. */
	if (!config && umc->id.server)
		return kind;
	kind.buffering = field(config, 5, 4) ? DIMM_BUFFERED : DIMM_UNBUFFERED;
	if (field(config, 6, 6))
		kind.width = 4;
	else if (field(config, 7, 7))
		kind.width = 16;
	else
		kind.width = 8;
	/* Such DIMMs may hide several ranks behind one chip select. Bit 0 tells of a mirrored one. */
	if (!load_reduced && !stacked && field(umc->enabled, 2 * dimm + 1, 2 * dimm) == 1 &&
	    !field(config, 0, 0))
		kind.ranks = 1;
	return kind;
}

int umc_open(struct umc *umc, struct umc_id id, const struct dump *dump,
	     struct controller *controller, struct remap_error *error)
{
	umc->id = id;
	for (unsigned int i = 0; i < 2 * UMC_CHIP_SELECTS; i++) {
		int err = add_range(umc, dump, i / 2, i % 2, error);

		if (err)
			return err;
	}
	for (unsigned int bit = 0; bit < 2; bit++)
		if (field(get(umc, dump, generations[id.ddr5].select_hash, bit), 0, 0))
			umc->hashed |= BIT(bit);
	for (unsigned int dimm = 0; dimm < UMC_CHIP_SELECTS / 2; dimm++) {
		struct dimm_kind kind = kind_of(umc, dump, dimm);

		if (!field(umc->enabled, 2 * dimm + 1, 2 * dimm))
			continue;
		dimm_needs_add(&controller->needs, &kind);
		controller->dimms++;
	}
	return 0;
}

static bool ranges_are_alike(const struct umc_range *a, const struct umc_range *b)
{
	return a->mask == b->mask && a->row_start == b->row_start && a->row_bits == b->row_bits;
}

/* Whether a hash can lead from one of the chip selects in @selects to another that is not. */
static bool hash_escapes(const struct umc *umc, unsigned int selects)
{
	for (unsigned int from = 0; from < UMC_CHIP_SELECTS; from++)
		for (unsigned int to = 0; to < UMC_CHIP_SELECTS; to++)
			if (selects & BIT(from) && umc->enabled & ~selects & BIT(to) &&
			    !((from ^ to) & ~umc->hashed))
				return true;
	return false;
}

/*
 * Finds the chip selects that hold the row around @inner, a channel's address.
 * Between them they must take each combination of the lower bits exactly once.
 */
static int find_selects(const struct umc *umc, uint64_t inner, const struct umc_range **one,
			unsigned int *selects, struct remap_error *error)
{
	const struct umc_range *found[ARRAY_SIZE(umc->ranges)];
	unsigned int count = 0, choosing_bits;

	*selects = 0;
	for (const struct umc_range *range = umc->ranges; range < umc->ranges + umc->range_count;
	     range++) {
		if (((inner ^ range->base) & ~range->mask) >> range->row_start)
			continue;
		for (unsigned int i = 0; i < count; i++)
			if (!ranges_are_alike(range, found[i]) || range->base == found[i]->base ||
			    range->chip_select == found[i]->chip_select)
				return unsupported(error,
						   CHANNEL
						   "interleaves unlike chip selects" FIT_LIKE_DIMMS,
						   CHANNEL_OF(umc));
		found[count++] = range;
		*selects |= BIT(range->chip_select);
	}
	if (!count)
		return unsupported(
			error, CHANNEL "has no chip select for its address %#" PRIx64 DUMP_AGAIN,
			CHANNEL_OF(umc), inner);
	*one = found[0];
	choosing_bits = __builtin_popcountll(~found[0]->mask % BIT(found[0]->row_start));
	if (count != BIT(choosing_bits))
		return unsupported(
			error,
			CHANNEL
			"interleaves chip selects that are missing or unlike" FIT_LIKE_DIMMS,
			CHANNEL_OF(umc));
	if (hash_escapes(umc, *selects))
		return unsupported(
			error,
			CHANNEL
			"hashes between chip selects that are not interleaved" USE_ANOTHER_MAP,
			CHANNEL_OF(umc));
	return 0;
}

int umc_locate(const struct umc *umc, uint64_t address, uint64_t spread, unsigned int ways,
	       struct controller_place *place, struct remap_error *error)
{
	uint64_t inner = spread / ways, origin = address - spread, rows_bytes;
	const struct umc_range *range;
	unsigned int selects;
	int err = find_selects(umc, inner, &range, &selects, error);

	if (err)
		return err;
	place->ranks = (uint64_t)selects << UMC_CHIP_SELECTS * umc->id.channel;
	place->piece_bytes = (uint64_t)ways << range->row_start;
	place->row_bits = range->row_bits;
	place->row_order = rows_in_order;
	rows_bytes = place->piece_bytes << range->row_bits;
	place->position = spread % rows_bytes;
	place_end_at(place, address, address - place->position + rows_bytes);
	for (range = umc->ranges; range < umc->ranges + umc->range_count; range++) {
		uint64_t low = BIT(range->row_start) - 1;
		uint64_t first = range->base & ~low, end = (first | range->mask | low) + 1;

		if (first > inner)
			place_end_at(place, address, origin + first * ways);
		if (end > inner)
			place_end_at(place, address, origin + end * ways);
	}
	return 0;
}
