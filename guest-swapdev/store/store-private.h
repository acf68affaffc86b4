/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Locks, outermost first: a worker's mutex, a cache entry's claim, a slot's
 * spinlock, and then one spinlock of space.c or guard.c.
 *
 * Nothing slow happens under a slot's lock, which is why a discard never
 * sleeps. A record is built and placed before the slot points to it, and is
 * decoded after it was copied out. The slot can change while it is unlocked,
 * so code that locks it a second time must check again what it holds.
 */
#ifndef ZEBRAM_STORE_PRIVATE_H
#define ZEBRAM_STORE_PRIVATE_H

#include "guard.h"
#include "index.h"
#include "space.h"

enum zstore_event {
	ZSTORE_READS,
	ZSTORE_WRITES,
	ZSTORE_FAILED_WRITES,
	ZSTORE_CACHE_HITS,
	ZSTORE_REPAIRED,
	ZSTORE_REPAIRED_BITS,
	ZSTORE_LOST,
	ZSTORE_SCRUBBED,
	ZSTORE_WAITS,
	ZSTORE_EVENTS,
};

/* All that one request needs, made in advance. */
struct zstore_worker {
	u8 page[ZSTORE_PAGE_SIZE] __aligned(64);
	plat_mutex_t lock;
	struct zstore *store;
	struct zint_codec *codec;
	u64 counter;  /* steps by the number of workers, so that no two workers agree */
	u32 cursor;   /* for zstore_space_take() */
	u32 refusals; /* writes still to fail unseen while space seems full */
	plat_atomic_t events[ZSTORE_EVENTS]; /* written under @lock, read without */
};

struct zstore_cache_entry {
	plat_claim_t claim; /* held while the entry changes hands */
	u32 slot;	    /* its last owner, and its owner still if that slot points back */
	u32 span;	    /* of a clean owner's record, under the owner's lock */
};

struct zstore_cache {
	struct zstore_cache_entry *entries;
	u8 *pages;
	u32 size;
	plat_atomic_t additions __aligned(64); /* modulo @size, the oldest entry */
};

struct zstore {
	struct zstore_config config;
	struct zstore_layout layout;
	struct zstore_index index;
	struct zstore_space space;
	struct zstore_guard guard;
	struct zstore_worker *workers;
	struct zint_allocator allocator; /* the caller's, keeping @trusted_bytes */
	u64 trusted_bytes;
	struct zstore_cache cache;
};

static inline void zstore_count(struct zstore_worker *worker, enum zstore_event event, u64 n)
{
	plat_atomic_set(&worker->events[event], plat_atomic_read(&worker->events[event]) + n);
}

/* A record in guard memory, with all that it takes to read it. */
struct zstore_record {
	struct zint_seal seal;
	struct zstore_extent extent;
	u8 repairs; /* the slot's count when the record was fetched */
};

/* backing.c: pages as records in guard memory. */

/* With the slot locked: where its record is. */
struct zstore_extent zstore_backing_extent(struct zstore *store, u32 nr);
/* With the slot locked: empties it, and frees its record if it has one. */
void zstore_backing_drop(struct zstore *store, u32 nr);
/* Writes a record that no slot points to yet. The caller puts it in the index, or releases it. */
int zstore_backing_write(struct zstore_worker *worker, u32 nr, const void *page,
			 struct zstore_record *record);
/* The same for the record that the worker holds, of extent->bytes. */
int zstore_backing_place(struct zstore_worker *worker, struct zstore_extent *extent);
/* With the slot locked: its record now lies at @extent. Frees the old place. */
void zstore_backing_move(struct zstore *store, u32 nr, struct zstore_extent extent);
/* With the slot locked: copies its record to the worker. Returns as zstore_guard_read() does. */
u64 zstore_backing_fetch(struct zstore_worker *worker, u32 nr, struct zstore_record *record);
/* Decodes the fetched record, and deals with any damage. */
int zstore_backing_open(struct zstore_worker *worker, const struct zstore_record *record,
			void *page);
void zstore_backing_wait(struct zstore_worker *worker, u64 ns);

/* damage.c: records that flips have reached. */

/* Acts on what zint_decode() or zint_verify() made of the fetched record. */
void zstore_damage_handle(struct zstore_worker *worker, const struct zstore_record *record,
			  int result);
void zstore_damage_scrub(struct zstore_worker *worker, u32 nr);

/* cache.c: pages as they are, in trusted memory. */

int zstore_cache_init(struct zstore_cache *cache, u32 size, const struct zint_allocator *allocator);
void zstore_cache_exit(struct zstore_cache *cache, const struct zint_allocator *allocator);
/* Returns false, with the slot as it was, if the cache cannot take the page now. */
bool zstore_cache_write(struct zstore_worker *worker, u32 nr, const void *page);
/* Keeps a copy of the page that @seal describes, if it is still the slot's and there is room. */
void zstore_cache_keep(struct zstore_worker *worker, const struct zint_seal *seal,
		       const void *page);
int zstore_cache_drain(struct zstore_worker *worker);

static inline void *zstore_cache_page(const struct zstore_cache *cache, u32 entry)
{
	return cache->pages + (size_t)entry * ZSTORE_PAGE_SIZE;
}

#endif
