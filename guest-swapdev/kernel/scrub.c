// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs the store's scrubber in the background, a slice of the device each second. */
#include "driver.h"

/*
 * The queue is a freezable one, because the BAR does not answer during suspend, and the scrubber
 * would take every record for lost.
 */
static void zsd_scrub_later(struct zsd *zsd)
{
	queue_delayed_work(system_freezable_wq, &zsd->scrub, HZ);
}

static void zsd_scrub_slice(struct work_struct *work)
{
	struct zsd *zsd = container_of(to_delayed_work(work), struct zsd, scrub);

	zstore_scrub(zsd->store, &zsd->scrub_cursor, zsd->scrub_slots);
	zsd_scrub_later(zsd);
}

void zsd_scrub_start(struct zsd *zsd, unsigned int seconds)
{
	INIT_DELAYED_WORK(&zsd->scrub, zsd_scrub_slice);
	if (!seconds)
		return;
	zsd->scrub_slots = DIV_ROUND_UP((u64)zstore_slots(zsd->store), seconds);
	zsd_scrub_later(zsd);
}

void zsd_scrub_stop(struct zsd *zsd)
{
	cancel_delayed_work_sync(&zsd->scrub);
}
