/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each kind of memory controller supplies, and what they share. Private to this folder. */
#ifndef ZEBRAM_CONTROLLER_VENDOR_H
#define ZEBRAM_CONTROLLER_VENDOR_H

#include <errno.h>

#include "remapper/bits.h"
#include "remapper/controller/controller.h"

#define FOUR_GIB BIT(32)

/* After the first failure nothing more is read, so a vendor need not check each read. */
struct capture {
	const struct register_source *source;
	struct dump *dump;
	struct remap_error *error;
	int err;
};

struct controller_vendor {
	bool (*knows)(const struct dump_cpu *cpu);
	/*
	 * What this reads is the host's fingerprint. A register that changes while
	 * the host runs must stay out, and adding one makes every operator accept
	 * the map again.
	 */
	void (*capture)(struct capture *capture);
	size_t state_bytes;
	int (*open)(struct controller *controller, const struct dump *dump,
		    struct remap_error *error);
	/* Fills in all but the row. The place comes zeroed, with the end of its range of RAM. */
	int (*locate)(const void *state, uint64_t address, struct controller_place *place,
		      struct remap_error *error);
};

extern const struct controller_vendor amd_vendor, skylake_vendor;

uint64_t capture_one(struct capture *capture, enum dump_space space, uint32_t unit,
		     uint32_t address);

/* Every fourth address from @first to @last. */
void capture_range(struct capture *capture, enum dump_space space, uint32_t unit, uint32_t first,
		   uint32_t last);

uint32_t place_row_of_piece(const struct controller_place *place, uint64_t piece);

/* Bits @high down to @low, as data sheets write them. */
static inline uint64_t field(uint64_t value, unsigned int high, unsigned int low)
{
	return value >> low & (BIT(high - low + 1) - 1);
}

/* Notes that another rule may hold from @edge on. */
static inline void place_end_at(struct controller_place *place, uint64_t address, uint64_t edge)
{
	if (edge > address)
		place->end = min_u64(place->end, edge);
}

/* Whether two channels put an address at the same spot of like ranks. */
bool places_agree(const struct controller_place *a, const struct controller_place *b);

#define unsupported(error, ...) remap_fail(error, ENOTSUP, __VA_ARGS__)

/* The remedies. */
#define USE_ANOTHER_MAP "; get a map another way"
#define FIT_LIKE_DIMMS "; fit the same DIMMs in every channel"
#define DUMP_AGAIN "; make the dump again, and if it stays so, get a map another way"

#endif
