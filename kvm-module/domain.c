// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "domain.h"
#include "huge.h"
#include "parallel.h"
#include "pool.h"

/* Nothing tells us when a pin is dropped, so the reaper looks this often. */
#define REAP_INTERVAL (HZ / 10)

static LIST_HEAD(domains);			     /* by rising id */
static struct rb_root_cached owned = RB_ROOT_CACHED; /* every listed domain's spans */
static u64 last_id;
static struct workqueue_struct *background; /* runs the zeroers and the reapers */

static void free_domain(struct kref *kref)
{
	struct zdomain *domain = container_of(kref, struct zdomain, kref);

	for (u32 i = 0; i < domain->nr_regions; i++)
		iput(domain->regions[i].inode);
	zebram_cover_free(&domain->cover);
	kvfree(domain->store.granted);
	kvfree(domain->spans);
	kvfree(domain);
}

void zebram_domain_put(struct zdomain *domain)
{
	kref_put(&domain->kref, free_domain);
}

static void disown_spans(struct zdomain *domain, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		interval_tree_remove(&domain->spans[i].frames, &owned);
		cond_resched();
	}
}

const struct zspan *zebram_domain_first_span(unsigned long first, unsigned long last)
{
	struct interval_tree_node *frames = interval_tree_iter_first(&owned, first, last);

	lockdep_assert_held(&zebram_lock);
	return frames ? container_of(frames, struct zspan, frames) : NULL;
}

static int own_span(struct interval_tree_node *frames)
{
	if (!zebram_pool_contains(frames->start, frames->last))
		return -ERANGE;
	if (zebram_domain_first_span(frames->start, frames->last))
		return -EBUSY;
	if (zebram_pool_retire_failed(frames->start, frames->last))
		return -EHWPOISON;
	interval_tree_insert(frames, &owned);
	return 0;
}

static int own_spans(struct zdomain *domain)
{
	for (u32 i = 0; i < domain->nr_spans; i++) {
		int err = own_span(&domain->spans[i].frames);

		if (err) {
			disown_spans(domain, i);
			return err;
		}
	}
	return 0;
}

/* No file of a dying domain can be opened, so the rest of its frames need no zeros. */
static void zero_piece(const struct zspan *span, unsigned long first, unsigned long last)
{
	if (!READ_ONCE(span->region->domain->dying))
		zebram_region_attach(span, first, last);
}

static void zero(struct work_struct *work)
{
	struct zdomain *domain = container_of(work, struct zdomain, zeroer);

	zebram_parallel_run(domain->spans, domain->nr_spans, zero_piece);
	complete_all(&domain->zeroed);
}

/* A large folio is split by the same atomic step that finds it idle. */
static bool frame_idle(unsigned long pfn)
{
	struct folio *folio = pfn_folio(pfn);

	return folio_test_large(folio) ? zebram_huge_split(folio) : folio_ref_count(folio) == 1;
}

/*
 * With no file open nothing maps the frames, but a pin for DMA, or a page in a
 * pipe, outlives its mapping. A frame that is down to the pool's own reference
 * cannot gain a lasting one, so each pass goes on where the last one stopped.
 */
static bool frames_idle(struct zdomain *domain)
{
	for (; domain->idle_span < domain->nr_spans; domain->idle_span++, domain->idle_pages = 0) {
		const struct interval_tree_node *frames = &domain->spans[domain->idle_span].frames;

		for (; frames->start + domain->idle_pages <= frames->last; domain->idle_pages++) {
			if (!frame_idle(frames->start + domain->idle_pages))
				return false;
			cond_resched();
		}
	}
	return true;
}

/* Queued once, by the last user, and from then on only by itself. */
static void reap(struct work_struct *work)
{
	struct zdomain *domain = container_of(work, struct zdomain, reaper.work);
	struct ztables *tables = domain->cover.tables;

	flush_work(&domain->zeroer);
	zebram_cover_end(&domain->cover);
	/* KVM frees a VM's tables some time after its process has unmapped everything. */
	if (!frames_idle(domain) || (tables && zebram_tables_in_use(tables))) {
		WRITE_ONCE(domain->reaping, false);
		queue_delayed_work(background, &domain->reaper, REAP_INTERVAL);
		return;
	}
	WRITE_ONCE(domain->reaping, true);
	zebram_parallel_run(domain->spans, domain->nr_spans, zebram_region_detach);
	if (tables)
		zebram_tables_wipe(tables);

	mutex_lock(&zebram_lock);
	if (tables)
		zebram_tables_return(tables);
	disown_spans(domain, domain->nr_spans);
	list_del(&domain->link);
	/* zebram_domain_exit() waits for the rest of this function. */
	module_put(THIS_MODULE);
	mutex_unlock(&zebram_lock);
	zebram_domain_put(domain);
}

struct zdomain *zebram_domain_alloc(u32 nr_regions, u32 nr_spans)
{
	struct zdomain *domain = kvzalloc(struct_size(domain, regions, nr_regions), GFP_KERNEL);

	if (!domain)
		return NULL;
	domain->spans = kvcalloc(nr_spans, sizeof(*domain->spans), GFP_KERNEL | __GFP_NOWARN);
	if (!domain->spans) {
		kvfree(domain);
		return NULL;
	}
	kref_init(&domain->kref);
	refcount_set(&domain->users, 1);
	INIT_WORK(&domain->zeroer, zero);
	init_completion(&domain->zeroed);
	INIT_DELAYED_WORK(&domain->reaper, reap);
	init_rwsem(&domain->replacements.lock);
	domain->nr_regions = nr_regions;
	domain->nr_spans = nr_spans;
	return domain;
}

/* Deals the spans out to the regions, and finds the spare frames if padding needs it. */
static int prepare_regions(struct zdomain *domain)
{
	struct zregion *spare = NULL;
	bool padded = false;
	u32 dealt = 0;

	for (u32 i = 0; i < domain->nr_regions; i++) {
		struct zregion *region = &domain->regions[i];
		int err;

		if (!region->info.nr_extents || region->info.nr_extents > domain->nr_spans - dealt)
			return -EINVAL;
		region->domain = domain;
		region->spans = domain->spans + dealt;
		dealt += region->info.nr_extents;
		err = zebram_region_prepare(region);
		if (err)
			return err;
		if (region->info.flags & ZEBRAM_REGION_TABLES) {
			err = zebram_store_init(&domain->store, region);
			if (err)
				return err;
			continue;
		}
		padded |= PHYS_PFN(region->info.file_bytes) > region->nr_pages;
		if (!spare && !region->info.file_bytes && region->info.kind == ZEBRAM_KIND_SAFE)
			spare = region;
	}
	if (dealt != domain->nr_spans || (padded && !spare))
		return -EINVAL;
	domain->spare = spare;
	return 0;
}

static struct zdomain *find_living(const char *name)
{
	struct zdomain *domain;

	lockdep_assert_held(&zebram_lock);
	list_for_each_entry(domain, &domains, link)
		if (!domain->dying && !strcmp(domain->name, name))
			return domain;
	return NULL;
}

static void publish(struct zdomain *domain)
{
	domain->id = ++last_id;
	kref_get(&domain->kref);
	__module_get(THIS_MODULE);
	list_add_tail(&domain->link, &domains);
	queue_work(background, &domain->zeroer);
}

int zebram_domain_create(struct zdomain *domain)
{
	int err;

	err = prepare_regions(domain);
	if (err)
		return err;
	err = mutex_lock_killable(&zebram_lock);
	if (err)
		return err;
	if (find_living(domain->name))
		err = -EEXIST;
	else
		err = own_spans(domain);
	if (!err)
		publish(domain);
	mutex_unlock(&zebram_lock);
	return err;
}

struct zdomain *zebram_domain_get(const char *name)
{
	struct zdomain *domain;

	if (mutex_lock_killable(&zebram_lock))
		return ERR_PTR(-EINTR);
	domain = find_living(name);
	if (domain)
		kref_get(&domain->kref);
	mutex_unlock(&zebram_lock);
	return domain ?: ERR_PTR(-ENOENT);
}

void zebram_domain_condemn(struct zdomain *domain)
{
	lockdep_assert_held(&zebram_lock);
	if (domain->dying)
		return;
	WRITE_ONCE(domain->dying, true);
	zebram_domain_unuse(domain);
}

int zebram_domain_destroy(const char *name)
{
	struct zdomain *domain = zebram_domain_get(name);

	if (IS_ERR(domain))
		return PTR_ERR(domain);
	mutex_lock(&zebram_lock);
	zebram_domain_condemn(domain);
	mutex_unlock(&zebram_lock);
	flush_work(&domain->reaper.work);
	/* If this was the store's last user, the reaper above has queued the store's. */
	if (domain->cover.tables)
		flush_work(&domain->cover.tables->store->reaper.work);
	zebram_domain_put(domain);
	return 0;
}

struct zdomain *zebram_domain_next(u64 id)
{
	struct zdomain *domain;

	lockdep_assert_held(&zebram_lock);
	list_for_each_entry(domain, &domains, link)
		if (domain->id >= id)
			return domain;
	return NULL;
}

bool zebram_domain_use(struct zdomain *domain)
{
	return !READ_ONCE(domain->dying) && refcount_inc_not_zero(&domain->users);
}

void zebram_domain_unuse(struct zdomain *domain)
{
	if (!refcount_dec_and_test(&domain->users))
		return;
	WRITE_ONCE(domain->reaping, true);
	queue_delayed_work(background, &domain->reaper, 0);
}

int __init zebram_domain_init(void)
{
	background = alloc_workqueue("zebram", WQ_UNBOUND, 0);
	return background ? 0 : -ENOMEM;
}

void zebram_domain_exit(void)
{
	destroy_workqueue(background);
}
