// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/file.h"
#include "flips/announce.h"
#include "flips/departed.h"
#include "flips/survey.h"
#include "flips/swap.h"
#include "flips/tripwires.h"
#include "flips/watch.h"

#define UNREADABLE_PATH RECORD_PATH ".unreadable"

void watch_clear(struct watch *watch)
{
	g_clear_pointer(&watch->rows, rows_free);
	g_clear_pointer(&watch->snapshot, snapshot_free);
}

bool watch_refresh(struct watch *watch, int device, GError **error)
{
	uint64_t stamp = snapshot_stamp(device);

	if (!watch->snapshot || stamp != watch->stamp) {
		watch_clear(watch);
		watch->stamp = stamp;
		watch->snapshot = snapshot_read(device, error);
	}
	return watch->snapshot &&
	       snapshot_check_map(watch->snapshot, watch->config->map_identity, error);
}

/* The evidence of an attack must not be lost because an old record is damaged. */
static struct record *open_record(void)
{
	g_autoptr(GError) cause = NULL;
	struct record *record = record_of_host(&cause);

	if (record)
		return record;
	if (!g_rename(RECORD_PATH, UNREADABLE_PATH))
		announce("the record of flips could not be read, and is now " UNREADABLE_PATH);
	return record_new();
}

static bool enter(struct watch *watch, struct record *record, GArray *found, GError **error)
{
	bool any_far = false;

	if (!watch->rows)
		watch->rows = survey_rows(watch->snapshot, watch->config->map);
	for (unsigned int i = 0; i < found->len; i++) {
		survey_locate(watch->snapshot, watch->rows, flip_at(found, i));
		any_far |= flip_at(found, i)->far;
	}
	if (any_far)
		departed_explain(watch->config->map, found);
	record_add(record, found);
	announce_flips(found);
	return record_save(record, error);
}

/*
 * The record is locked before the scan. A domain's surroundings are scanned under the same lock
 * before it is destroyed, so it cannot vanish between a flip being rearmed and being attributed.
 */
bool watch_scan(struct watch *watch, int device, const struct extent_list *ranges, GError **error)
{
	AUTO_CLOSE int lock = record_lock(error);
	g_autoptr(GArray) found = flips_new();
	g_autoptr(Record) record = NULL;
	uint64_t more = 0;
	bool complete;

	/* A scan repairs what it finds, so whatever can fail beforehand must. */
	if (lock < 0 || !watch_refresh(watch, device, error))
		return false;
	complete = tripwires_scan(device, ranges, found, &more, error);
	if (!found->len)
		return complete;
	record = open_record();
	record_overflow(record, FLIP_FENCE, more);
	return enter(watch, record, found, complete ? error : NULL) && complete;
}

bool watch_collect(struct watch *watch, int device, GArray *found, GError **error)
{
	g_autoptr(Record) record = NULL;
	AUTO_CLOSE int lock = -1;
	uint64_t stamp;

	if (!watch_refresh(watch, device, error))
		return false;
	stamp = swap_stamp(watch->snapshot);
	if (!found->len && stamp == watch->swap_stamp)
		return true;
	lock = record_lock(error);
	if (lock < 0)
		return false;
	record = open_record();
	swap_collect(watch->snapshot, record, found);
	if (found->len && !enter(watch, record, found, error))
		return false;
	watch->swap_stamp = stamp;
	return true;
}
