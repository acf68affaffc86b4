/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Paces the store's scrubber, without which flips add up in a page that nobody reads. */
#ifndef ZEBRAM_SWAPD_SCRUB_H
#define ZEBRAM_SWAPD_SCRUB_H

#include "store.h"

/* As for the guest's driver. */
#define SCRUB_MAX_SECONDS 86400

struct scrub {
	struct zstore *store;
	u32 cursor;
	u32 slice;     /* slots at a time */
	u64 period_ns; /* from the start of one slice to that of the next */
	u64 due_ns;    /* of the next slice, on the clock of plat_now_ns() */
};

/* The guest driver's default, or less for a disk that is small enough to be checked cheaply. */
u32 scrub_default_seconds(const struct zstore *store);

/* Plans for one pass over @store in every @seconds, which must not be 0. */
void scrub_start(struct scrub *scrub, struct zstore *store, u32 seconds);

/* Checks the slice that is due, and sets the time of the next. */
void scrub_step(struct scrub *scrub);

#endif
