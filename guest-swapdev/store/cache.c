// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The cache evicts the least recently added page. It is a ring: each addition
 * takes the next entry, whatever has happened to the pages since they came.
 * So a page that stays in use goes to guard memory once in a turn of the ring,
 * and the only thing that CPUs share is one counter.
 */
#include "store-private.h"

/*
 * The oldest entry is still claimed only if other CPUs went round the whole ring during one
 * eviction. That is rare, so a few tries are enough.
 */
#define ENTRIES_TO_TRY 4
#define BUSY_ENTRY_WAIT_NS 100000

int zstore_cache_init(struct zstore_cache *cache, u32 size, const struct zint_allocator *allocator)
{
	if (!size)
		return 0;
	cache->size = size;
	cache->entries = zint_alloc(allocator, size * sizeof(*cache->entries));
	cache->pages = zint_alloc(allocator, (size_t)size * ZSTORE_PAGE_SIZE);
	return cache->entries && cache->pages ? 0 : -ENOMEM;
}

void zstore_cache_exit(struct zstore_cache *cache, const struct zint_allocator *allocator)
{
	zint_free(allocator, cache->entries, cache->size * sizeof(*cache->entries));
	zint_free(allocator, cache->pages, (size_t)cache->size * ZSTORE_PAGE_SIZE);
}

static bool owns(const struct zstore_slot *slot, u32 entry)
{
	return zstore_slot_is_cached(slot) && slot->entry == entry;
}

/*
 * Starts to take a claimed entry from the slot that owns it. Returns true if the page has no record
 * yet and must be written out. ZSTORE_LEAVING then keeps writers off the entry's bytes, so that
 * they can be encoded without the slot's lock.
 */
static bool begin_eviction(struct zstore *store, u32 nr, u32 entry)
{
	struct zstore_slot *slot;
	bool dirty;

	slot = zstore_index_lock(&store->index, nr);
	dirty = owns(slot, entry) && slot->state == ZSTORE_DIRTY;
	if (dirty) {
		zstore_index_set_state(&store->index, nr, ZSTORE_LEAVING);
	} else if (owns(slot, entry)) {
		zstore_index_set_state(&store->index, nr, ZSTORE_STORED);
		slot->span = store->cache.entries[entry].span;
	}
	zstore_index_unlock(&store->index, nr);
	return dirty;
}

/* Empties a claimed entry. After an error, the slot that owns the entry keeps it. */
static int evict(struct zstore_worker *worker, u32 entry)
{
	struct zstore *store = worker->store;
	u32 nr = store->cache.entries[entry].slot;
	struct zstore_record record;
	struct zstore_slot *slot;
	int err;

	if (!begin_eviction(store, nr, entry))
		return 0;
	err = zstore_backing_write(worker, nr, zstore_cache_page(&store->cache, entry), &record);

	/*
	 * The slot was unlocked during the write. If it was rewritten or discarded meanwhile, our
	 * record is stale and is dropped. It cannot have left this entry and returned to it,
	 * because we hold the entry's claim.
	 */
	slot = zstore_index_lock(&store->index, nr);
	if (!owns(slot, entry)) {
		if (!err)
			zstore_space_release(&store->space, record.extent);
		err = 0;
	} else if (err) {
		zstore_index_set_state(&store->index, nr, ZSTORE_DIRTY);
	} else {
		zstore_index_set_record(&store->index, &record.seal, record.extent);
	}
	zstore_index_unlock(&store->index, nr);
	return err;
}

static bool claim_oldest(struct zstore_cache *cache, u32 *entry)
{
	u32 i;

	for (i = 0; i < ENTRIES_TO_TRY && i < cache->size; i++) {
		*entry = plat_atomic_fetch_add(&cache->additions, 1) % cache->size;
		if (plat_claim_try(&cache->entries[*entry].claim))
			return true;
	}
	return false;
}

static void release(struct zstore_cache *cache, u32 entry)
{
	plat_claim_release(&cache->entries[entry].claim);
}

/*
 * Another CPU may have filled the entry. The compressor would ask it for one
 * line at a time, and the copy that follows would ask again, to own each.
 * The new page is cold, and can arrive while the old one is compressed.
 */
static void fetch_both(const u8 *entry, const u8 *page)
{
	u32 offset;

#pragma GCC unroll 16
	for (offset = 0; offset < ZSTORE_PAGE_SIZE; offset += 64)
		prefetchw(entry + offset);
#pragma GCC unroll 16
	for (offset = 0; offset < ZSTORE_PAGE_SIZE; offset += 64)
		__builtin_prefetch(page + offset, 0, 2);
}

/* Puts @page in the oldest entry and leaves that claimed. The slot does not point to it yet. */
static bool add(struct zstore_worker *worker, u32 nr, const void *page, u32 *entry)
{
	struct zstore_cache *cache = &worker->store->cache;

	if (!claim_oldest(cache, entry))
		return false;
	fetch_both(zstore_cache_page(cache, *entry), page);
	if (evict(worker, *entry)) {
		release(cache, *entry);
		return false;
	}
	memcpy(zstore_cache_page(cache, *entry), page, ZSTORE_PAGE_SIZE);
	cache->entries[*entry].slot = nr;
	return true;
}

/* Points the slot at @entry and frees its old record. The caller holds the slot's lock. */
static void set_dirty(struct zstore *store, u32 nr, u32 entry)
{
	zstore_backing_drop(store, nr);
	zstore_index_set_state(&store->index, nr, ZSTORE_DIRTY);
	store->index.slots[nr].entry = entry;
}

/* Replaces a cached page in place. It keeps its entry, and so its turn for eviction. */
static bool overwrite(struct zstore *store, u32 nr, const void *page)
{
	struct zstore_slot *slot;
	bool hit;

	slot = zstore_index_lock(&store->index, nr);
	hit = slot->state == ZSTORE_DIRTY || slot->state == ZSTORE_CLEAN;
	if (hit) {
		memcpy(zstore_cache_page(&store->cache, slot->entry), page, ZSTORE_PAGE_SIZE);
		set_dirty(store, nr, slot->entry);
	}
	zstore_index_unlock(&store->index, nr);
	return hit;
}

bool zstore_cache_write(struct zstore_worker *worker, u32 nr, const void *page)
{
	struct zstore *store = worker->store;
	u32 entry;

	if (overwrite(store, nr, page))
		return true;
	if (!add(worker, nr, page, &entry))
		return false;

	zstore_index_lock(&store->index, nr);
	set_dirty(store, nr, entry);
	zstore_index_unlock(&store->index, nr);
	release(&store->cache, entry);
	return true;
}

void zstore_cache_keep(struct zstore_worker *worker, const struct zint_seal *seal, const void *page)
{
	struct zstore *store = worker->store;
	struct zstore_slot *slot;
	u32 entry;

	if (!add(worker, seal->slot, page, &entry))
		return;

	slot = zstore_index_lock(&store->index, seal->slot);
	if (zstore_slot_stores(slot, seal)) {
		store->cache.entries[entry].span = slot->span;
		zstore_index_set_state(&store->index, seal->slot, ZSTORE_CLEAN);
		slot->entry = entry;
	}
	zstore_index_unlock(&store->index, seal->slot);
	release(&store->cache, entry);
}

int zstore_cache_drain(struct zstore_worker *worker)
{
	struct zstore_cache *cache = &worker->store->cache;
	u64 oldest = plat_atomic_read(&cache->additions);
	int err = 0;
	u32 i;

	for (i = 0; i < cache->size; i++) {
		u32 entry = (oldest + i) % cache->size;
		int result;

		while (!plat_claim_try(&cache->entries[entry].claim))
			plat_sleep_ns(BUSY_ENTRY_WAIT_NS);
		result = evict(worker, entry);
		if (result)
			err = result;
		release(cache, entry);
		plat_yield();
	}
	return err;
}
