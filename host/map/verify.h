/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tests a map against row-buffer timing. Two addresses conflict if they lie in different
 * rows of one bank: reading them in turn is then slower than reading either alone.
 *
 * This file decides what to measure, when, and what the times mean. It touches no memory.
 */
#ifndef ZEBRAM_MAP_VERIFY_H
#define ZEBRAM_MAP_VERIFY_H

#include "core/error.h"
#include "remapper/layout.h"

/* One measurement reads both of its addresses this often. */
#define VERIFY_ROUNDS 4

/*
 * The pause between measurements. It allows at most 1,976 reads in 64 ms, to all rows
 * together, so the bound holds however false the map is.
 */
#define VERIFY_PAUSE_NS 260000

struct verify_timer {
	/* The time, in any unit, that it takes to read the lines at physical @a and @b in turn. */
	uint64_t (*measure)(void *context, uint64_t a, uint64_t b);
	/* Waits until a monotonic clock shows at least @ns, and returns what it shows. */
	uint64_t (*wait_until)(void *context, uint64_t ns);
	void *context;
};

enum verify_verdict {
	VERIFY_AGREES,
	VERIFY_DISAGREES,
	VERIFY_INCONCLUSIVE
};

struct verify_result {
	enum verify_verdict verdict;
	char cause[300];	 /* unless it agrees: what was seen, and what to do */
	unsigned int boundaries; /* between rows, that were confirmed */
	unsigned int doubtful;	 /* that noise left undecided */
	uint64_t reads, ns;
	int64_t conflict,
		noise; /* the cost of a conflict and the spread of times, in timer units */
};

/* Measures only within @frames, which are sorted. @map is not a stated one. */
void verify_map(const struct map *map, const struct extent_list *frames,
		const struct verify_timer *timer, uint32_t seed, struct verify_result *result);

#endif
