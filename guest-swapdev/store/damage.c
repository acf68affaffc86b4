// SPDX-License-Identifier: GPL-2.0-or-later
/* What follows when a read or the scrubber finds flips: a report, and a sound record again. */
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
		struct zstore_slot *slot = zstore_index_lock(&store->index, nr);
		bool first = slot->repairs == record->repairs;
		u64 wait_ns = 0;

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

/* Moves the worker's sound record out of a retired span, if there is room. */
static void evacuate(struct zstore_worker *worker, const struct zstore_record *record)
{
	struct zstore *store = worker->store;
	struct zstore_extent extent = record->extent;
	u32 nr = record->seal.slot;

	if (!zstore_space_is_retired(&store->space, extent.span) ||
	    zstore_backing_place(worker, &extent))
		return;

	if (is_current(zstore_index_lock(&store->index, nr), record))
		zstore_backing_move(store, nr, extent);
	else
		zstore_space_release(&store->space, extent);
	zstore_index_unlock(&store->index, nr);
}

/* Returns false if the loss was known: a page is lost once, however often it is asked for. */
static bool mark_lost(struct zstore *store, const struct zstore_record *record)
{
	struct zstore_slot *slot = zstore_index_lock(&store->index, record->seal.slot);
	bool news = true;

	if (is_current(slot, record)) {
		news = !slot->lost;
		slot->lost = true;
	}
	zstore_index_unlock(&store->index, record->seal.slot);
	return news;
}

/* No @bits repaired means that the page is lost. */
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

/* A record with a copy in the cache is checked once that has left: until then it is not needed. */
void zstore_damage_scrub(struct zstore_worker *worker, u32 nr)
{
	struct zstore *store = worker->store;
	struct zstore_slot *slot = zstore_index_lock(&store->index, nr);
	struct zstore_record record;
	bool fetched;
	int result;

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
