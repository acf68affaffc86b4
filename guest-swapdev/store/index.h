/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each slot holds. A slot is read and changed only under zstore_index_lock(). */
#ifndef ZEBRAM_STORE_INDEX_H
#define ZEBRAM_STORE_INDEX_H

#include "layout.h"
#include "store.h"

enum zstore_state {
	ZSTORE_EMPTY,
	ZSTORE_FILLED,	/* one word, repeated */
	ZSTORE_DIRTY,	/* in the cache only */
	ZSTORE_LEAVING, /* dirty, and being encoded with no lock held: its bytes must not change */
	ZSTORE_CLEAN,	/* in the cache, and a record too */
	ZSTORE_STORED,	/* a record only */
	ZSTORE_STATES,
};

struct zstore_slot {
	union {
		u64 counter; /* of the record; no two records have the same */
		u64 fill;
	};
	union {
		u32 span;  /* when stored; a clean page's is kept in its cache entry */
		u32 entry; /* when in the cache */
	};
	u16 length; /* as in the seal; 0 without a record */
	u8 unit;
	u8 state : 3;
	u8 was_read : 1; /* the record has been read from guard memory */
	u8 lost : 1;	 /* the record has been reported as beyond repair */
	u8 repairs : 3;	 /* of this slot's records, past ones too; it wraps */
};

/*
 * The totals are kept for each stripe, beside the lock that every change holds anyway. Global
 * counters would make all CPUs contend for one cache line.
 */
struct zstore_index_stripe {
	plat_spinlock_t lock;
	u32 slots_in[ZSTORE_STATES]; /* the count of empty slots means nothing */
	u64 compressed_bytes;
} __aligned(64);

struct zstore_index {
	struct zstore_layout layout;
	struct zstore_slot *slots;
	u8 *checks;
	size_t check_size;
	struct zstore_index_stripe *stripes;
};

static inline bool zstore_slot_is_cached(const struct zstore_slot *slot)
{
	return slot->state == ZSTORE_DIRTY || slot->state == ZSTORE_LEAVING ||
	       slot->state == ZSTORE_CLEAN;
}

static inline bool zstore_slot_has_record(const struct zstore_slot *slot)
{
	return slot->state == ZSTORE_CLEAN || slot->state == ZSTORE_STORED;
}

/* Whether the slot still holds the record that @seal describes, and nothing else. */
static inline bool zstore_slot_stores(const struct zstore_slot *slot, const struct zint_seal *seal)
{
	return slot->state == ZSTORE_STORED && slot->counter == seal->counter;
}

int zstore_index_init(struct zstore_index *index, const struct zstore_layout *layout,
		      size_t check_size, const struct zint_allocator *allocator);
void zstore_index_exit(struct zstore_index *index, const struct zint_allocator *allocator);

/*
 * 16 neighbouring slots share a stripe, so that a CPU that works through them in order keeps the
 * lock in its cache.
 */
static inline struct zstore_index_stripe *zstore_index_stripe_of(struct zstore_index *index, u32 nr)
{
	return &index->stripes[nr / 16 & (index->layout.stripes - 1)];
}

/*
 * Locks a slot and returns it. Many slots share each spinlock, so locking a second slot while one
 * is held can deadlock.
 */
static inline struct zstore_slot *zstore_index_lock(struct zstore_index *index, u32 nr)
{
	plat_spin_lock(&zstore_index_stripe_of(index, nr)->lock);
	return &index->slots[nr];
}

static inline void zstore_index_unlock(struct zstore_index *index, u32 nr)
{
	plat_spin_unlock(&zstore_index_stripe_of(index, nr)->lock);
}

/*
 * These update the stripe's totals, so nothing else may change a slot's state or length. The caller
 * holds the slot's lock.
 */
void zstore_index_set_state(struct zstore_index *index, u32 nr, enum zstore_state state);
void zstore_index_set_record(struct zstore_index *index, const struct zint_seal *seal,
			     struct zstore_extent extent);
void zstore_index_clear(struct zstore_index *index, u32 nr);

void zstore_index_get_seal(const struct zstore_index *index, u32 nr, struct zint_seal *seal);

/* Takes each stripe's lock in turn, so the caller must hold none. */
void zstore_index_add_stats(struct zstore_index *index, struct zstore_stats *stats);

#endif
