/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An array of 4 KiB pages kept in memory that flips bits. A read returns the
 * bytes last written or an error, and no line of that memory is touched often
 * enough to hammer with. docs/reference/store.md describes the design.
 *
 * Any calls but create and destroy may run at once, on one slot too. They may
 * sleep unless they say otherwise, and they allocate nothing. Errors are
 * negative errno values; a slot past the end gives -EINVAL.
 */
#ifndef ZEBRAM_STORE_H
#define ZEBRAM_STORE_H

#include "allocator.h"
#include "profile.h"

#define ZSTORE_PAGE_SIZE ZINT_PAGE_SIZE
#define ZSTORE_DEFAULT_LINE_LIMIT 8
#define ZSTORE_MIN_LINE_LIMIT 2 /* a write counts as two */
#define ZSTORE_NO_LINE_LIMIT U32_MAX
#define ZSTORE_DEFAULT_WINDOW_NS 64000000

struct zstore;

/* Damage found in one record: the sign of an attack, or of failing memory. */
struct zstore_flip {
	u64 offset; /* of the record in guard memory */
	u32 bytes;  /* of the record */
	u32 slot;
	u32 bits; /* that were put right; 0 if the page is lost */
	bool lost;
};

struct zstore_config {
	void *guard; /* aligned to 64 bytes; its contents do not matter */
	u64 guard_bytes;
	const struct zint_profile *profile;
	struct zint_allocator allocator;
	u32 workers;	 /* requests served at once, at least 1: the number of CPUs */
	u32 cache_pages; /* see zstore_default_cache_pages(); 0 for no cache */
	u32 slots;	 /* 0 for as many as always fit; more than that overcommits */
	u32 line_limit;	 /* transfers of one line in any window; 0 for the default */
	u32 window_ns;	 /* the DRAM refresh window; 0 for the default */
	bool benchmark;	 /* accept a profile without a check */

	/* Optional. Runs within a read or scrub with no spinlock held; must not call the store. */
	void (*on_flip)(void *context, const struct zstore_flip *flip);
	void *flip_context;
};

struct zstore_stats {
	/* Fixed at creation. */
	u64 size_bytes; /* advertised */
	u64 guard_bytes;
	u64 cache_bytes;
	u64 metadata_bytes; /* all trusted memory but the cache */

	/* The present contents. */
	u64 data_bytes;	      /* of all pages held, uncompressed */
	u64 filled_pages;     /* held as one repeated word */
	u64 cached_pages;     /* in the cache */
	u64 guard_pages;      /* with a record in guard memory */
	u64 compressed_bytes; /* of those records, before parity */
	u64 guard_used_bytes; /* allotted to those records */
	u64 guard_span_bytes; /* of the spans that hold any, gaps included */
	u64 retired_bytes;    /* given up because they kept flipping */

	/* Events since creation. */
	u64 reads;
	u64 writes;
	u64 failed_writes;
	u64 cache_hits; /* reads served from the cache */
	u64 repaired;	/* pages */
	u64 repaired_bits;
	u64 lost;     /* pages */
	u64 scrubbed; /* records */
	u64 waits;    /* sleeps to keep within the line limit */
};

/* The paper's 2% of safe RAM. */
static inline u32 zstore_default_cache_pages(u64 safe_bytes)
{
	return safe_bytes / 50 / ZSTORE_PAGE_SIZE;
}

/*
 * Returns -EINVAL for a bad @config, -ENOSPC if guard memory is too small for
 * one slot, -E2BIG if it is too large to index, -EOPNOTSUPP if the platform
 * lacks a stage of the profile, or -ENOMEM. @config is copied.
 */
int zstore_create(struct zstore **store, const struct zstore_config *config);
void zstore_destroy(struct zstore *store);

/* The number of pages to advertise. Never sleeps. */
u32 zstore_slots(const struct zstore *store);

/*
 * @page is trusted memory, aligned to 8 bytes. An empty slot reads as zeros.
 * Damage beyond repair gives -EIO and a zeroed @page. Reading such a page
 * again never waits for the line limit.
 */
int zstore_read(struct zstore *store, u32 slot, void *page);

/*
 * @page must not change during the call. Only an overcommitted store gives
 * -ENOSPC. After an error the slot is as it was.
 */
int zstore_write(struct zstore *store, u32 slot, const void *page);

/* Empties a slot. Never sleeps and may run under a spinlock, but not in an interrupt. */
int zstore_discard(struct zstore *store, u32 slot);

/* Moves every cached page to guard memory, oldest first. Only -ENOSPC leaves some behind. */
int zstore_drain_cache(struct zstore *store);

/*
 * Checks the records of @count slots from *@cursor on, which it advances and
 * wraps round. Damage is dealt with as in a read, before it can add up. A record
 * whose lines are hot is passed over: it has just been read or written.
 */
void zstore_scrub(struct zstore *store, u32 *cursor, u32 count);

/* Where the slot's record lies in guard memory, or -ENOENT if it has none. Never sleeps. */
int zstore_locate(struct zstore *store, u32 slot, u64 *offset, u32 *bytes);

/* Exact when the store is idle. */
void zstore_get_stats(struct zstore *store, struct zstore_stats *stats);

#endif
