// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Requests wait while a slice is checked, so a faster pace means more slices and not longer ones.
 * No pace can hammer: the store skips a record that is at the line limit.
 */
#include "scrub.h"

#define SECOND_NS 1000000000ULL
#define MAX_SLICE 256U
#define USUAL_SLICES_PER_SECOND 4
#define DEFAULT_SECONDS 600U

u32 scrub_default_seconds(const struct zstore *store)
{
	u32 seconds = DIV_ROUND_UP(zstore_slots(store), MAX_SLICE * USUAL_SLICES_PER_SECOND);

	return min(seconds, DEFAULT_SECONDS);
}

void scrub_start(struct scrub *scrub, struct zstore *store, u32 seconds)
{
	u64 slots = zstore_slots(store);
	u32 slice = DIV_ROUND_UP(slots, (u64)seconds * USUAL_SLICES_PER_SECOND);

	scrub->store = store;
	scrub->cursor = 0;
	scrub->slice = min(slice, MAX_SLICE);
	scrub->period_ns = seconds * SECOND_NS * scrub->slice / slots;
	scrub->due_ns = plat_now_ns() + scrub->period_ns;
}

void scrub_step(struct scrub *scrub)
{
	u64 now = plat_now_ns();

	zstore_scrub(scrub->store, &scrub->cursor, scrub->slice);
	/*
	 * Counting from when the slice was due keeps busy moments from slowing the pass. A delay of
	 * more than a second is not made up for, as that would take time from requests for long.
	 */
	if (now > scrub->due_ns + SECOND_NS)
		scrub->due_ns = now;
	scrub->due_ns += scrub->period_ns;
}
