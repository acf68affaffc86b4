/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The frames that KVM builds a VM's page tables in. They come from a store, a
 * domain that several VMs share, so that they also share its guard rows and fences.
 * Each VM is granted its whole quota at once, and so cannot take from another.
 */
#ifndef ZEBRAM_TABLES_H
#define ZEBRAM_TABLES_H

#include <linux/spinlock.h>

#include "region.h"

/* The part of a domain that makes it a store. Under zebram_lock. */
struct zstore {
	struct zregion *region; /* NULL if the domain is no store */
	unsigned long *granted; /* a bit for each page of the region */
	unsigned long nr_granted;
};

/* One VM's share of a store. Only @next changes. */
struct ztables {
	struct zdomain *store; /* with a reference */
	const char *owner;     /* the name of the VM's domain, which outlives this */
	spinlock_t lock;       /* nests inside KVM's mmu_lock */
	u32 next;	       /* where the search for a free frame goes on */
	u32 quota;
	struct {
		unsigned long pfn;
		pgoff_t index; /* in the store's region */
	} frames[];
};

int zebram_store_init(struct zstore *store, struct zregion *region);

/* Both need zebram_lock. The store ends when its last share is returned. */
struct ztables *zebram_tables_grant(struct zdomain *store, const struct zdomain *owner, u32 quota);
void zebram_tables_return(struct ztables *tables);

/* Clears the pages once KVM has none of them, and before they are returned. */
void zebram_tables_wipe(struct ztables *tables);

void zebram_tables_free(struct ztables *tables);

/*
 * A page for KVM, or NULL if the quota is used up. It does not sleep. The page has a
 * reference besides the pool's, so KVM's free_page() leaves it free to be taken again.
 */
void *zebram_tables_take(struct ztables *tables);

/* How many of the pages KVM has now. */
u32 zebram_tables_in_use(const struct ztables *tables);

#endif
