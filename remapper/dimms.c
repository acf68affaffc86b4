// SPDX-License-Identifier: GPL-2.0-or-later
#include "remapper/dimms.h"
#include "remapper/bits.h"

/* No register and no label tells how a chip scrambles its rows, so every DIMM may do either. */
#define SCRAMBLING (BIT(VIEW_SCRAMBLE_BIT3) | BIT(VIEW_SCRAMBLE_PARITY))

/* Half-Double, which flips bits two rows away, was shown from software on LPDDR4x. */
#define LPDDR_GUARD_ROWS 2

static unsigned int features_of(const struct dimm_kind *kind)
{
	bool unbuffered = kind->buffering == DIMM_UNBUFFERED;
	bool has_odd_ranks = kind->ranks != 1;
	unsigned int features = SCRAMBLING;

	switch (kind->type) {
	case DIMM_DDR3:
		/* No view was made for DDR3's register, so none can be ruled out behind one. */
		if (!unbuffered)
			return VIEW_ALL_FEATURES;
		if (has_odd_ranks)
			features |= BIT(VIEW_MIRROR_DDR3);
		return features;
	case DIMM_DDR4:
		if (has_odd_ranks)
			features |= BIT(VIEW_MIRROR_DDR4);
		if (!unbuffered)
			features |= BIT(VIEW_INVERT);
		return features;
	case DIMM_DDR5:
	case DIMM_LPDDR:
		/*
		 * A DDR5 chip is told by two pins that its address lines are mirrored or
		 * inverted, and undoes that. LPDDR is wired straight to the controller.
		 */
		return features;
	default:
		return VIEW_ALL_FEATURES;
	}
}

static bool may_couple_rows(const struct dimm_kind *kind)
{
	if (kind->type != DIMM_DDR4 && kind->type != DIMM_TYPE_UNKNOWN)
		return false;
	if (kind->width)
		return kind->width == 4;
	/* Unbuffered DIMMs are not made of x4 chips. */
	return kind->buffering != DIMM_UNBUFFERED;
}

void dimm_needs_add(struct dimm_needs *needs, const struct dimm_kind *kind)
{
	needs->features |= features_of(kind);
	needs->coupled |= may_couple_rows(kind);
	if (kind->type == DIMM_LPDDR || kind->type == DIMM_TYPE_UNKNOWN)
		needs->guard_rows = LPDDR_GUARD_ROWS;
}

void dimm_needs_apply(const struct dimm_needs *needs, struct map *map)
{
	map->features = needs->features;
	map->guard_rows = needs->guard_rows;
	map->coupled_by_group = needs->coupled;
	map->coupled = needs->coupled ? MAP_COUPLED_HALF : 0;
}
