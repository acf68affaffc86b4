// SPDX-License-Identifier: GPL-2.0-or-later
/* Handles flips that a read or the scrubber found: reports them, and rewrites the record. */
#include "store-private.h"

static bool is_current(const struct zstore_slot *slot, const struct zstore_record *record)
{
	return zstore_slot_has_record(slot) && slot->counter == record->seal.counter;
}

/*
 * Puts the repaired record back, so that flips do not add up until they are too
 * many. Its place is looked up again, as another reader may have moved it.
 * Returns false if another worker fetched the same damage and was here first.
 */
static bool rewrite(struct zstore_worker *worker, const struct zstore_record *record)
{
	struct zstore *store = worker->store;
	u32 nr = record->seal.slot;

	for (;;) {
		struct zstore_slot *slot;
		u64 wait_ns = 0;
		bool first;

		slot = zstore_index_lock(&store->index, nr);
		first = slot->repairs == record->repairs;
		if (first && is_current(slot, record))
			wait_ns =
				zstore_guard_write(&store->guard, zstore_backing_extent(store, nr),
						   worker->codec->record);
		if (first && !wait_ns)
			slot->repairs++;
		zstore_index_unlock(&store->index, nr);
		if (!wait_ns)
			return first;
		zstore_backing_wait(worker, wait_ns);
	}
}

/*
 * If the record lies in a span that was retired for repeated flips, moves the worker's sound copy
 * elsewhere. The copy is placed without the slot's lock, and is dropped again if the slot has
 * changed by then.
 */
static void evacuate(struct zstore_worker *worker, const struct zstore_record *record)
{
	struct zstore *store = worker->store;
	struct zstore_extent extent = record->extent;
	u32 nr = record->seal.slot;
	struct zstore_slot *slot;

	if (!zstore_space_is_retired(&store->space, extent.span) ||
	    zstore_backing_place(worker, &extent))
		return;

	slot = zstore_index_lock(&store->index, nr);
	if (is_current(slot, record))
		zstore_backing_move(store, nr, extent);
	else
		zstore_space_release(&store->space, extent);
	zstore_index_unlock(&store->index, nr);
}

/* Returns false if the loss was already known, so that each lost page is reported once. */
static bool mark_lost(struct zstore *store, const struct zstore_record *record)
{
	struct zstore_slot *slot;
	bool news = true;

	slot = zstore_index_lock(&store->index, record->seal.slot);
	if (is_current(slot, record)) {
		news = !slot->lost;
		slot->lost = true;
	}
	zstore_index_unlock(&store->index, record->seal.slot);
	return news;
}

/* @bits is the number of bits repaired, or 0 for a page that is lost. */
static void report(struct zstore_worker *worker, const struct zstore_record *record, u32 bits)
{
	struct zstore *store = worker->store;
	struct zstore_flip flip = {
		.offset = zstore_extent_offset(&store->layout, record->extent),
		.bytes = record->extent.bytes,
		.slot = record->seal.slot,
		.bits = bits,
		.lost = !bits,
	};

	zstore_count(worker, flip.lost ? ZSTORE_LOST : ZSTORE_REPAIRED, 1);
	zstore_count(worker, ZSTORE_REPAIRED_BITS, bits);
	zstore_space_strike(&store->space, record->extent.span);
	if (store->config.on_flip)
		store->config.on_flip(store->config.flip_context, &flip);
}

void zstore_damage_handle(struct zstore_worker *worker, const struct zstore_record *record,
			  int result)
{
	if (result > 0 && rewrite(worker, record)) {
		report(worker, record, result);
		evacuate(worker, record);
	} else if (result == -EBADMSG && mark_lost(worker->store, record)) {
		report(worker, record, 0);
	}
}

/*
 * Checks one record for flips. A record whose page is also in the cache is skipped, since it is not
 * read before the page is evicted. So is one that the line limit holds back; the next pass comes to
 * it again.
 */
void zstore_damage_scrub(struct zstore_worker *worker, u32 nr)
{
	struct zstore *store = worker->store;
	struct zstore_slot *slot;
	struct zstore_record record;
	bool fetched;
	int result;

	slot = zstore_index_lock(&store->index, nr);
	fetched = slot->state == ZSTORE_STORED && !slot->lost &&
		  !zstore_backing_fetch(worker, nr, &record);
	zstore_index_unlock(&store->index, nr);
	if (!fetched)
		return;

	zstore_count(worker, ZSTORE_SCRUBBED, 1);
	result = zint_verify(worker->codec, &record.seal);
	if (result)
		zstore_damage_handle(worker, &record, result);
	else
		evacuate(worker, &record);
}
