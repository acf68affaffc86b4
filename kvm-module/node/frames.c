// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cpu.h>
#include <linux/gfp.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "compat-contig.h"
#include "frames.h"

/* Down to the last page, since any that stayed free would be an unguarded page of the node. */
#define GFP_SWEEP (__GFP_THISNODE | __GFP_MEMALLOC | __GFP_NOWARN)

/*
 * A round first takes the free frames and then pins those in use. A frame that is freed between
 * the two steps escapes both, so there are several rounds.
 */
#define ROUNDS 3

static struct page *page_at(const struct znode *node, unsigned long index)
{
	return pfn_to_page(node->first_pfn + index);
}

static void mark(struct znode *node, unsigned long pfn, unsigned long count,
		 enum zebram_frame state)
{
	unsigned long index = pfn - node->first_pfn;

	/* The frames lie outside the array only if their memory was coming online when we began. */
	if (index < node->nr_frames && count <= node->nr_frames - index)
		memset(node->frames + index, state, count);
}

static void survey(struct znode *node)
{
	for (unsigned long i = 0; i < node->nr_frames; i++) {
		struct page *page = pfn_to_online_page(node->first_pfn + i);

		if (page && page_to_nid(page) == node->nid)
			node->frames[i] =
				PageReserved(page) ? ZEBRAM_FRAME_RESERVED : ZEBRAM_FRAME_LOOSE;
		cond_resched();
	}
}

/*
 * In a kernel that can isolate page tables, the top table of an address space is
 * a block of two frames. The second has no count of its own, so we pin it by
 * keeping the mm_struct, which holds on to none of the process's other memory.
 */
static void pin_pgd(struct znode *node, struct mm_struct *mm)
{
	unsigned long index = PHYS_PFN(__pa(mm->pgd)) + 1 - node->first_pfn;

	if (!pgd_has_loose_frame(mm) || index >= node->nr_frames ||
	    node->frames[index] != ZEBRAM_FRAME_LOOSE ||
	    xa_insert(&node->mms, index, mm, GFP_ATOMIC | __GFP_NOWARN))
		return;
	mmgrab(mm);
	node->frames[index] = ZEBRAM_FRAME_PINNED;
}

static void pin_task_pgds(struct znode *node)
{
	struct task_struct *process, *thread;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		task_lock(thread);
		if (thread->mm)
			pin_pgd(node, thread->mm);
		task_unlock(thread);
	}
	rcu_read_unlock();
}

/* A CPU goes on using the tables of the last process that it ran, even of one that has ended. */
static void pin_lazy_pgd(struct znode *node)
{
	struct mm_struct *mm;

	preempt_disable();
	mm = current->active_mm;
	mmgrab(mm);
	preempt_enable();
	pin_pgd(node, mm);
	mmdrop(mm);
}

static void sweep_order(struct znode *node, gfp_t mobility, unsigned int order)
{
	struct page *page;

	while ((page = alloc_pages_node(node->nid, GFP_SWEEP | mobility, order))) {
		split_page(page, order);
		mark(node, page_to_pfn(page), 1UL << order, ZEBRAM_FRAME_HELD);
		cond_resched();
	}
}

static long sweep_here(void *node)
{
	pin_lazy_pgd(node);
	for (int order = pageblock_order; order >= 0; order--) {
		sweep_order(node, __GFP_MOVABLE, order);
		sweep_order(node, __GFP_RECLAIMABLE, order);
		sweep_order(node, 0, order);
	}
	return 0;
}

/* Each CPU keeps free pages by order and mobility, which no other can allocate. */
static void sweep(struct znode *node)
{
	int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		work_on_cpu(cpu, sweep_here, node);
	cpus_read_unlock();
}

/* What alloc_contig_range() expects its caller to have checked. */
static bool may_vacate(const struct znode *node, unsigned long first)
{
	for (unsigned long i = first; i < first + pageblock_nr_pages; i++)
		if (node->frames[i] != ZEBRAM_FRAME_LOOSE || PageHuge(page_at(node, i)) ||
		    page_zone(page_at(node, i)) != page_zone(page_at(node, first)))
			return false;
	return true;
}

/* Free blocks go first, so that the pages of the others must migrate to another node. */
static void vacate(struct znode *node)
{
	unsigned long pfn = ALIGN(node->first_pfn, pageblock_nr_pages);

	sweep_order(node, __GFP_MOVABLE, pageblock_order);
	for (; pfn + pageblock_nr_pages <= node->first_pfn + node->nr_frames &&
	       !fatal_signal_pending(current);
	     pfn += pageblock_nr_pages) {
		if (may_vacate(node, pfn - node->first_pfn) &&
		    !claim_frames(pfn, pfn + pageblock_nr_pages))
			mark(node, pfn, pageblock_nr_pages, ZEBRAM_FRAME_HELD);
		cond_resched();
	}
}

/*
 * Every owner of a page must put up with the references that walkers of frames
 * take. We keep ours, so that a page which its owner frees ends with us and not
 * on a free list. Frames without a count of their own stay loose: hugetlb's
 * spares, the tails of other blocks that are not compound, and in later kernels slabs.
 */
static void pin(struct znode *node)
{
	for (unsigned long i = 0; i < node->nr_frames; i++) {
		struct page *page;

		cond_resched();
		if (node->frames[i] != ZEBRAM_FRAME_LOOSE)
			continue;
		page = page_at(node, i);
		if (!PageHuge(page) && get_page_unless_zero(page))
			mark(node, page_to_pfn(page), compound_nr(page), ZEBRAM_FRAME_PINNED);
	}
}

static int check_node(int nid)
{
	struct zone *zones;

	if (nid < 0 || nid >= MAX_NUMNODES || !node_state(nid, N_MEMORY))
		return -ENODEV;
	zones = NODE_DATA(nid)->node_zones;
	/* ZONE_DMA is scarce, and frames in ZONE_MOVABLE must not be held for good. */
	if (num_node_state(N_MEMORY) < 2 || populated_zone(zones + ZONE_DMA) ||
	    populated_zone(zones + ZONE_MOVABLE))
		return -EPERM;
	return 0;
}

struct znode *znode_take(int nid)
{
	int err = check_node(nid);
	unsigned long nr_frames;
	struct znode *node;

	if (err)
		return ERR_PTR(err);
	nr_frames = node_spanned_pages(nid);
	node = kvzalloc(struct_size(node, frames, nr_frames), GFP_KERNEL);
	if (!node)
		return ERR_PTR(-ENOMEM);
	node->nid = nid;
	node->first_pfn = node_start_pfn(nid);
	node->nr_frames = nr_frames;
	xa_init(&node->mms);

	survey(node);
	vacate(node);
	if (fatal_signal_pending(current)) {
		znode_return(node);
		return ERR_PTR(-EINTR);
	}
	for (int round = 0; round < ROUNDS; round++) {
		sweep(node);
		pin_task_pgds(node);
		pin(node);
	}
	return node;
}

void znode_return(struct znode *node)
{
	for (unsigned long i = 0, step; i < node->nr_frames; i += step) {
		struct mm_struct *mm = xa_erase(&node->mms, i);

		step = 1;
		if (mm) {
			mmdrop(mm);
		} else if (node->frames[i] == ZEBRAM_FRAME_HELD) {
			__free_page(page_at(node, i));
		} else if (node->frames[i] == ZEBRAM_FRAME_PINNED) {
			/* One reference, on the head; it has kept the page from being split. */
			step = compound_nr(page_at(node, i));
			put_page(page_at(node, i));
		}
		cond_resched();
	}
	kvfree(node);
}

static void keep(struct page *page)
{
	/* Flips in a guard row would betray what was left in it. */
	if (!PageHWPoison(page))
		memset64(page_address(page), 0, PAGE_SIZE / sizeof(u64));
	adjust_managed_page_count(page, -1);
}

int znode_stripe(struct znode *node, const u8 *wanted)
{
	for (unsigned long i = 0; i < node->nr_frames; i++)
		if (wanted[i] != node->frames[i] &&
		    (wanted[i] != ZEBRAM_FRAME_SAFE || node->frames[i] != ZEBRAM_FRAME_HELD))
			return -EINVAL;

	memcpy(node->frames, wanted, node->nr_frames);
	for (unsigned long i = 0; i < node->nr_frames; i++) {
		if (node->frames[i] == ZEBRAM_FRAME_SAFE)
			__free_page(page_at(node, i));
		else if (node->frames[i] == ZEBRAM_FRAME_HELD)
			keep(page_at(node, i));
		cond_resched();
	}
	return 0;
}
