// SPDX-License-Identifier: GPL-2.0-or-later
/* Telling the admin of flipped bits, at a rate that an attacker does not choose. */
#include <linux/kobject.h>

#include "driver.h"

/* All flips within this time of the first make one uevent. */
#define EVENT_DELAY HZ

/* Sending a uevent allocates memory, which the swap path must not do, so a work item does it. */
static void zsd_send_flip_event(struct work_struct *work)
{
	struct zsd *zsd = container_of(to_delayed_work(work), struct zsd, flip_event);
	char repaired[40], lost[40];
	char *environment[] = { "ZEBRAM_EVENT=flip", repaired, lost, NULL };
	struct zstore_stats stats;

	zstore_get_stats(zsd->store, &stats);
	snprintf(repaired, sizeof(repaired), "ZEBRAM_REPAIRED=%llu", stats.repaired);
	snprintf(lost, sizeof(lost), "ZEBRAM_LOST=%llu", stats.lost);

	/*
	 * The disk may be going away. del_gendisk() takes this mutex before it removes the kobject,
	 * so a disk that is live under the mutex still has one.
	 */
	mutex_lock(&zsd->disk->open_mutex);
	if (disk_live(zsd->disk))
		kobject_uevent_env(&disk_to_dev(zsd->disk)->kobj, KOBJ_CHANGE, environment);
	mutex_unlock(&zsd->disk->open_mutex);
}

/* Losses have their own rate limit in the log, so that a flood of repairs cannot hide one. */
static void zsd_on_flip(void *context, const struct zstore_flip *flip)
{
	struct zsd *zsd = context;

	if (flip->lost && __ratelimit(&zsd->loss_log))
		pr_err(ZSD_DISK ": page %u is lost: damage beyond repair at guard offset %#llx\n",
		       flip->slot, flip->offset);
	else if (!flip->lost && __ratelimit(&zsd->repair_log))
		pr_warn(ZSD_DISK
			": repaired %u flipped bits at guard offset %#llx: Rowhammer, or failing memory\n",
			flip->bits, flip->offset);
	schedule_delayed_work(&zsd->flip_event, EVENT_DELAY);
}

void zsd_flips_init(struct zsd *zsd)
{
	INIT_DELAYED_WORK(&zsd->flip_event, zsd_send_flip_event);
	ratelimit_default_init(&zsd->repair_log);
	ratelimit_default_init(&zsd->loss_log);
	zsd->config.on_flip = zsd_on_flip;
	zsd->config.flip_context = zsd;
}

void zsd_flips_stop(struct zsd *zsd)
{
	cancel_delayed_work_sync(&zsd->flip_event);
}
