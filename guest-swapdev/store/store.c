// SPDX-License-Identifier: GPL-2.0-or-later
/* Requests: each finds its page in the index, the cache or guard memory. */
#include "store-private.h"

#define PAGE_WORDS (ZSTORE_PAGE_SIZE / sizeof(u64))

/*
 * Returns a worker with its mutex held. This CPU's own is tried first, since its buffers are in the
 * CPU's cache. Its holder may be asleep on the line limit, so any idle worker is better than
 * waiting.
 */
static struct zstore_worker *get_worker(struct zstore *store)
{
	u32 count = store->config.workers;
	u32 own = plat_cpu() % count;
	u32 i;

	for (i = 0; i < count; i++) {
		struct zstore_worker *worker = &store->workers[(own + i) % count];

		if (plat_mutex_trylock(&worker->lock))
			return worker;
	}
	plat_mutex_lock(&store->workers[own].lock);
	return &store->workers[own];
}

static void put_worker(struct zstore_worker *worker)
{
	plat_mutex_unlock(&worker->lock);
}

static bool is_filled(const u64 *words)
{
	return words[0] == words[PAGE_WORDS - 1] &&
	       !memcmp(words, words + 1, ZSTORE_PAGE_SIZE - sizeof(*words));
}

static void fill(u64 *words, u64 value)
{
	size_t i;

	for (i = 0; i < PAGE_WORDS; i++)
		words[i] = value;
}

/*
 * Reads a page that is in trusted memory: cached, filled with one word, or empty, which reads as
 * zeros. The caller holds the slot's lock.
 */
static void read_trusted(struct zstore_worker *worker, const struct zstore_slot *slot, void *page)
{
	if (zstore_slot_is_cached(slot)) {
		memcpy(page, zstore_cache_page(&worker->store->cache, slot->entry),
		       ZSTORE_PAGE_SIZE);
		zstore_count(worker, ZSTORE_CACHE_HITS, 1);
	} else {
		fill(page, slot->fill);
	}
}

/*
 * Decodes into the worker's buffer and fills the cache from there. The caller's page may be mapped
 * by a process, which could change it before it is cached.
 */
static int open_and_keep(struct zstore_worker *worker, const struct zstore_record *record,
			 void *page)
{
	int err = zstore_backing_open(worker, record, worker->page);

	if (err)
		return err;
	memcpy(page, worker->page, ZSTORE_PAGE_SIZE);
	zstore_cache_keep(worker, &record->seal, worker->page);
	return 0;
}

static int read_slot(struct zstore_worker *worker, u32 nr, void *page)
{
	struct zstore *store = worker->store;
	struct zstore_record record;
	struct zstore_slot *slot;
	bool keep;

	for (;;) {
		u64 wait_ns;
		bool lost;

		slot = zstore_index_lock(&store->index, nr);
		if (slot->state != ZSTORE_STORED) {
			read_trusted(worker, slot, page);
			zstore_index_unlock(&store->index, nr);
			return 0;
		}
		wait_ns = zstore_backing_fetch(worker, nr, &record);
		if (!wait_ns)
			break;
		lost = slot->lost;
		zstore_index_unlock(&store->index, nr);
		/*
		 * A lost page never enters the cache, so retries soon reach the line limit. Another
		 * look at it is not worth a sleep, which would hold up the requests behind it.
		 */
		if (lost)
			return -EIO;
		zstore_backing_wait(worker, wait_ns);
	}

	/* Swap reads most pages once and then frees them, so only a second read caches one. */
	keep = slot->was_read && store->cache.size;
	slot->was_read = true;
	zstore_index_unlock(&store->index, nr);

	if (keep)
		return open_and_keep(worker, &record, page);
	return zstore_backing_open(worker, &record, page);
}

int zstore_read(struct zstore *store, u32 nr, void *page)
{
	struct zstore_worker *worker;
	int err;

	if (nr >= store->layout.slots)
		return -EINVAL;

	worker = get_worker(store);
	err = read_slot(worker, nr, page);
	zstore_count(worker, ZSTORE_READS, 1);
	put_worker(worker);

	if (err)
		memset(page, 0, ZSTORE_PAGE_SIZE);
	return err;
}

static void write_filled(struct zstore *store, u32 nr, u64 value)
{
	struct zstore_slot *slot;

	slot = zstore_index_lock(&store->index, nr);
	zstore_backing_drop(store, nr);
	zstore_index_set_state(&store->index, nr, ZSTORE_FILLED);
	slot->fill = value;
	zstore_index_unlock(&store->index, nr);
}

static int write_through(struct zstore_worker *worker, u32 nr, const void *page)
{
	struct zstore *store = worker->store;
	struct zstore_record record;
	int err = zstore_backing_write(worker, nr, page, &record);

	if (err)
		return err;
	zstore_index_lock(&store->index, nr);
	zstore_backing_drop(store, nr);
	zstore_index_set_record(&store->index, &record.seal, record.extent);
	zstore_index_unlock(&store->index, nr);
	return 0;
}

int zstore_write(struct zstore *store, u32 nr, const void *page)
{
	struct zstore_worker *worker;
	int err = 0;

	if (nr >= store->layout.slots)
		return -EINVAL;

	worker = get_worker(store);
	if (is_filled(page))
		write_filled(store, nr, *(const u64 *)page);
	else if (!zstore_cache_write(worker, nr, page))
		err = write_through(worker, nr, page);
	zstore_count(worker, err ? ZSTORE_FAILED_WRITES : ZSTORE_WRITES, 1);
	put_worker(worker);
	return err;
}

int zstore_discard(struct zstore *store, u32 nr)
{
	if (nr >= store->layout.slots)
		return -EINVAL;

	zstore_index_lock(&store->index, nr);
	zstore_backing_drop(store, nr);
	zstore_index_unlock(&store->index, nr);
	return 0;
}

int zstore_drain_cache(struct zstore *store)
{
	struct zstore_worker *worker;
	int err;

	worker = get_worker(store);
	err = zstore_cache_drain(worker);
	put_worker(worker);
	return err;
}

void zstore_scrub(struct zstore *store, u32 *cursor, u32 count)
{
	/* The worker is released after each record, so a request waits for one at most. */
	for (; count; count--) {
		u32 nr = *cursor % store->layout.slots;
		struct zstore_worker *worker;

		worker = get_worker(store);
		zstore_damage_scrub(worker, nr);
		put_worker(worker);
		*cursor = (nr + 1) % store->layout.slots;
		plat_yield();
	}
}

int zstore_locate(struct zstore *store, u32 nr, u64 *offset, u32 *bytes)
{
	struct zstore_slot *slot;
	int err = -ENOENT;

	if (nr >= store->layout.slots)
		return -EINVAL;

	slot = zstore_index_lock(&store->index, nr);
	if (zstore_slot_has_record(slot)) {
		struct zstore_extent extent = zstore_backing_extent(store, nr);

		*offset = zstore_extent_offset(&store->layout, extent);
		*bytes = extent.bytes;
		err = 0;
	}
	zstore_index_unlock(&store->index, nr);
	return err;
}
