// SPDX-License-Identifier: GPL-2.0-or-later
#include "flips/swap.h"
#include "pool/domain.h"

static struct swapd_status *status_of(const struct domain *domain)
{
	return swapd_serves(domain) ? swapd_status_read(domain, NULL) : NULL;
}

uint64_t swap_stamp(const struct snapshot *snapshot)
{
	uint64_t stamp = 0;

	for (unsigned int i = 0; i < snapshot->domains->len; i++) {
		g_autofree struct swapd_status *status = status_of(snapshot->domains->pdata[i]);

		if (status && status->nr_flips)
			stamp += status->started_us + status->nr_flips;
	}
	return stamp;
}

/* The status has been checked, so @offset lies within the region. */
static uint64_t address_of(const struct region *guard, uint64_t offset)
{
	const struct extent *extent = guard->extents.at;

	for (; offset >= extent->bytes; extent++)
		offset -= extent->bytes;
	return extent->start + offset;
}

/* The number of the first flip in @status that is new since the mark @old. */
static uint64_t first_unread(const struct swapd_status *status, json_object *old)
{
	uint64_t started, taken;

	if (!json_get_number(old, "started", &started) || started != status->started_us ||
	    !json_get_number(old, "taken", &taken))
		return 0;
	return MIN(taken, status->nr_flips);
}

void swap_take(const struct swapd_status *status, const struct region *guard, json_object *old,
	       json_object *mark, struct record *record, GArray *found)
{
	uint64_t unread = first_unread(status, old);
	uint64_t first = MAX(unread, swapd_oldest_flip(status));

	/* A server can claim any number, and must not be able to wrap the totals round. */
	record_overflow(record, FLIP_SWAP, MIN(first - unread, guard->bytes / FRAME_BYTES));
	for (uint64_t n = first; n < status->nr_flips; n++) {
		const struct swapd_flip *damage = &status->flips[n % SWAPD_STATUS_FLIPS];
		struct flip flip = flip_new(FLIP_SWAP, address_of(guard, damage->offset));

		flip.bits = damage->bits;
		flip.uncorrected = !damage->bits;
		g_array_append_val(found, flip);
	}
	json_set_number(mark, "started", status->started_us);
	json_set_number(mark, "taken", status->nr_flips);
}

void swap_collect(const struct snapshot *snapshot, struct record *record, GArray *found)
{
	g_autoptr(json_object) old_marks = record->swap_marks;

	/* The marks of domains that have gone are left behind. */
	record->swap_marks = json_object_new_object();
	for (unsigned int i = 0; i < snapshot->domains->len; i++) {
		const struct domain *domain = snapshot->domains->pdata[i];
		json_object *old = json_get(old_marks, domain->name, json_type_object);
		g_autofree struct swapd_status *status = status_of(domain);

		if (status)
			swap_take(status, domain_find_region(domain, DOMAIN_GUARD_FILE), old,
				  json_set_object(record->swap_marks, domain->name), record, found);
		else if (old && !domain->dying)
			json_object_object_add(record->swap_marks, domain->name,
					       json_object_get(old));
	}
}
