// SPDX-License-Identifier: GPL-2.0-or-later
/* Moves pages to and from records in guard memory. */
#include "store-private.h"

/* A write that the line limit refuses tries this many places before it waits. */
#define PLACES_TO_TRY 4

/*
 * Reclaim offers a full device each of its pages many times before it calls the
 * OOM killer. If all were compressed only to be refused, that would be a hang.
 */
#define QUICK_REFUSALS 63

struct zstore_extent zstore_backing_extent(struct zstore *store, u32 nr)
{
	const struct zstore_slot *slot = &store->index.slots[nr];
	bool clean = slot->state == ZSTORE_CLEAN;

	return (struct zstore_extent){
		.span = clean ? store->cache.entries[slot->entry].span : slot->span,
		.unit = slot->unit,
		.bytes = zint_record_size(store->config.profile, slot->length),
	};
}

void zstore_backing_move(struct zstore *store, u32 nr, struct zstore_extent extent)
{
	struct zstore_slot *slot = &store->index.slots[nr];

	zstore_space_release(&store->space, zstore_backing_extent(store, nr));
	if (slot->state == ZSTORE_CLEAN)
		store->cache.entries[slot->entry].span = extent.span;
	else
		slot->span = extent.span;
	slot->unit = extent.unit;
}

void zstore_backing_drop(struct zstore *store, u32 nr)
{
	if (zstore_slot_has_record(&store->index.slots[nr]))
		zstore_space_release(&store->space, zstore_backing_extent(store, nr));
	zstore_index_clear(&store->index, nr);
}

void zstore_backing_wait(struct zstore_worker *worker, u64 ns)
{
	zstore_count(worker, ZSTORE_WAITS, 1);
	plat_sleep_ns(ns);
}

/*
 * Takes space and writes the worker's record there. After a failure, *@wait_ns is the time to wait
 * if the places tried were at the line limit, or 0 if no space was free.
 */
static bool try_to_place(struct zstore_worker *worker, struct zstore_extent *extent, u64 *wait_ns)
{
	struct zstore *store = worker->store;
	unsigned int i;

	*wait_ns = 0;
	for (i = 0; i < PLACES_TO_TRY; i++) {
		if (!zstore_space_take(&store->space, &worker->cursor,
				       i ? ZSTORE_ALONE : ZSTORE_PACKED, extent))
			break;
		*wait_ns = zstore_guard_write(&store->guard, *extent, worker->codec->record);
		if (!*wait_ns)
			return true;
		zstore_space_release(&store->space, *extent);
	}
	return false;
}

int zstore_backing_place(struct zstore_worker *worker, struct zstore_extent *extent)
{
	u64 wait_ns;

	while (!try_to_place(worker, extent, &wait_ns)) {
		if (wait_ns)
			zstore_backing_wait(worker, wait_ns);
		else if (worker->store->layout.overcommitted)
			return -ENOSPC;
		else
			plat_yield(); /* there is an empty span, but it moved during the search */
	}
	return 0;
}

int zstore_backing_write(struct zstore_worker *worker, u32 nr, const void *page,
			 struct zstore_record *record)
{
	struct zstore *store = worker->store;
	int err;

	if (worker->refusals && zstore_space_seems_full(&store->space)) {
		worker->refusals--;
		return -ENOSPC;
	}
	worker->counter += store->config.workers;
	record->seal = (struct zint_seal){ .counter = worker->counter, .slot = nr };
	err = zint_encode(worker->codec, page, &record->seal);
	if (err)
		return err;

	record->extent.bytes = zint_record_size(store->config.profile, record->seal.length);
	err = zstore_backing_place(worker, &record->extent);
	worker->refusals = err ? QUICK_REFUSALS : 0;
	return err;
}

u64 zstore_backing_fetch(struct zstore_worker *worker, u32 nr, struct zstore_record *record)
{
	struct zstore *store = worker->store;

	zstore_index_get_seal(&store->index, nr, &record->seal);
	record->extent = zstore_backing_extent(store, nr);
	record->repairs = store->index.slots[nr].repairs;
	return zstore_guard_read(&store->guard, record->extent, worker->codec->record);
}

int zstore_backing_open(struct zstore_worker *worker, const struct zstore_record *record,
			void *page)
{
	int result = zint_decode(worker->codec, &record->seal, page);

	if (result)
		zstore_damage_handle(worker, record, result);
	return result < 0 ? -EIO : 0;
}
