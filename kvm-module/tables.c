// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/bitmap.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "domain.h"
#include "pool.h"
#include "tables.h"

int zebram_store_init(struct zstore *store, struct zregion *region)
{
	if (store->region)
		return -EINVAL;
	store->granted =
		kvcalloc(BITS_TO_LONGS(region->nr_pages), sizeof(long), GFP_KERNEL | __GFP_NOWARN);
	if (!store->granted)
		return -ENOMEM;
	store->region = region;
	return 0;
}

static void take_from_store(struct zstore *store, struct ztables *tables)
{
	pgoff_t index = 0;

	for (u32 i = 0; i < tables->quota; i++) {
		index = find_next_zero_bit(store->granted, store->region->nr_pages, index);
		__set_bit(index, store->granted);
		tables->frames[i].index = index;
		tables->frames[i].pfn = zebram_region_frame(store->region, index);
		cond_resched();
	}
	store->nr_granted += tables->quota;
}

struct ztables *zebram_tables_grant(struct zdomain *domain, const struct zdomain *owner, u32 quota)
{
	struct zstore *store = &domain->store;
	struct ztables *tables;

	lockdep_assert_held(&zebram_lock);
	if (!store->region || !quota)
		return ERR_PTR(-EINVAL);
	if (quota > store->region->nr_pages - store->nr_granted)
		return ERR_PTR(-ENOSPC);
	tables = kvzalloc(struct_size(tables, frames, quota), GFP_KERNEL | __GFP_NOWARN);
	if (!tables)
		return ERR_PTR(-ENOMEM);
	if (!zebram_domain_use(domain)) {
		kvfree(tables);
		return ERR_PTR(-ESTALE);
	}
	kref_get(&domain->kref);
	tables->store = domain;
	tables->owner = owner->name;
	tables->quota = quota;
	spin_lock_init(&tables->lock);
	take_from_store(store, tables);
	return tables;
}

void zebram_tables_wipe(struct ztables *tables)
{
	for (u32 i = 0; i < tables->quota; i++) {
		unsigned long pfn = tables->frames[i].pfn;

		/* KVM leaves a pointer here, and counts on the allocator to clear it. */
		set_page_private(pfn_to_page(pfn), 0);
		zebram_pool_fill(pfn, pfn, 0);
	}
}

void zebram_tables_return(struct ztables *tables)
{
	struct zstore *store = &tables->store->store;

	lockdep_assert_held(&zebram_lock);
	for (u32 i = 0; i < tables->quota; i++)
		__clear_bit(tables->frames[i].index, store->granted);
	store->nr_granted -= tables->quota;
	if (!store->nr_granted)
		zebram_domain_condemn(tables->store);
	zebram_domain_unuse(tables->store);
}

void zebram_tables_free(struct ztables *tables)
{
	if (!tables)
		return;
	zebram_domain_put(tables->store);
	kvfree(tables);
}

/* Nothing tells us when KVM frees a page, so we go round and look at their counts. */
static struct page *find_free(struct ztables *tables)
{
	for (u32 tried = 0; tried < tables->quota; tried++) {
		struct page *page = pfn_to_page(tables->frames[tables->next].pfn);

		tables->next = (tables->next + 1) % tables->quota;
		if (page_ref_count(page) == 1 && !PageHWPoison(page))
			return page;
	}
	return NULL;
}

void *zebram_tables_take(struct ztables *tables)
{
	struct page *page;

	spin_lock(&tables->lock);
	page = find_free(tables);
	if (page)
		get_page(page);
	spin_unlock(&tables->lock);
	if (!page)
		return NULL;
	set_page_private(page, 0);
	return page_address(page);
}

u32 zebram_tables_in_use(const struct ztables *tables)
{
	u32 count = 0;

	for (u32 i = 0; i < tables->quota; i++) {
		if (page_ref_count(pfn_to_page(tables->frames[i].pfn)) > 1)
			count++;
		cond_resched();
	}
	return count;
}
