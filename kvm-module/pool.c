// SPDX-License-Identifier: GPL-2.0-or-later
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <asm/asm.h>
#include <asm/fpu/api.h>
#include <linux/gfp.h>
#include <linux/interval_tree.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "compat-contig.h"
#include "pool.h"
#include "words.h"

/* A claim that would leave the host less than this stops, rather than wake the OOM killer. */
#define HOST_MARGIN_PAGES PHYS_PFN(SZ_64M)

DEFINE_MUTEX(zebram_lock);

/*
 * Runs of frames. Each lies on one node, and is as long as it can be. A change takes runs_lock
 * as well as zebram_lock, so either of them is enough to read.
 */
static struct rb_root_cached runs = RB_ROOT_CACHED;
static DEFINE_SPINLOCK(runs_lock);

/* Until a frame has failed, a new domain's frames need not be looked at one by one. */
static bool any_failed;

static struct interval_tree_node *first_run(unsigned long first, unsigned long last)
{
	return interval_tree_iter_first(&runs, first, last);
}

static int node_of(unsigned long pfn)
{
	return page_to_nid(pfn_to_page(pfn));
}

static void absorb_neighbour(struct interval_tree_node *run, unsigned long pfn)
{
	struct interval_tree_node *other = first_run(pfn, pfn);

	if (!other || node_of(pfn) != node_of(run->start))
		return;
	run->start = min(run->start, other->start);
	run->last = max(run->last, other->last);
	interval_tree_remove(other, &runs);
	kfree(other);
}

static struct interval_tree_node *new_run(unsigned long first, unsigned long last)
{
	struct interval_tree_node *run = kmalloc(sizeof(*run), GFP_KERNEL | __GFP_NOFAIL);

	run->start = first;
	run->last = last;
	return run;
}

static void add_run(unsigned long first, unsigned long last)
{
	struct interval_tree_node *run = new_run(first, last);

	spin_lock(&runs_lock);
	absorb_neighbour(run, first - 1);
	absorb_neighbour(run, last + 1);
	interval_tree_insert(run, &runs);
	spin_unlock(&runs_lock);
}

static void fill_words(u64 *words, u64 value, unsigned long count)
{
	if (!boot_cpu_has(X86_FEATURE_AVX)) {
		memset64(words, value, count);
		return;
	}
	kernel_fpu_begin();
	words_fill(words, value, count);
	kernel_fpu_end();
}

/* How many frames from @first on can be filled at once. */
static unsigned long count_sound(unsigned long first, unsigned long last)
{
	unsigned long count = 0;

	while (count < WORDS_FILL_FRAMES && first + count <= last &&
	       !PageHWPoison(pfn_to_page(first + count)))
		count++;
	return count;
}

void zebram_pool_fill(unsigned long first, unsigned long last, u64 value)
{
	while (first <= last) {
		unsigned long count = count_sound(first, last);

		if (count) {
			fill_words(page_address(pfn_to_page(first)), value, count * WORDS_IN_FRAME);
			first += count;
		} else {
			/* The kernel marks a frame that fails just before it joins the pool. */
			WRITE_ONCE(any_failed, true);
			first++;
		}
		cond_resched();
	}
}

/* ZONE_DMA is scarce, and frames in ZONE_MOVABLE must not be held for good. */
static bool zone_will_do(struct zone *zone, int node)
{
	if (node != ZEBRAM_ANY_NODE && zone_to_nid(zone) != node)
		return false;
	return zone_idx(zone) == ZONE_DMA32 || zone_idx(zone) == ZONE_NORMAL;
}

/* What alloc_contig_range() expects its caller to have checked. */
static bool block_will_do(unsigned long first, unsigned long last, int node)
{
	struct page *head = pfn_to_online_page(first);

	if (!head || !zone_will_do(page_zone(head), node) || first_run(first, last))
		return false;
	for (unsigned long pfn = first; pfn <= last; pfn++) {
		struct page *page = pfn_to_online_page(pfn);

		if (!page || page_zone(page) != page_zone(head) || PageReserved(page) ||
		    PageHuge(page))
			return false;
	}
	return true;
}

static bool claim_block(unsigned long first, unsigned long last, int node)
{
	if (!block_will_do(first, last, node) || claim_frames(first, last + 1))
		return false;
	add_run(first, last);
	/* This also wipes what the host had left here, which flips in a fence row would betray. */
	zebram_pool_fill(first, last, ZEBRAM_TRIPWIRE);
	return true;
}

static unsigned long end_of_memory(void)
{
	unsigned long end = 0;
	int node;

	for_each_online_node(node)
		end = max(end, node_end_pfn(node));
	return end;
}

/* From the top down, because devices need low memory. */
int zebram_pool_claim(struct zebram_claim *claim)
{
	unsigned long block = PHYS_PFN(claim->block);
	unsigned long end = round_down(min(PHYS_PFN(claim->end), end_of_memory()), block);

	claim->claimed = 0;
	for (; end >= PHYS_PFN(claim->start) + block; end -= block) {
		if (claim->bytes - claim->claimed < claim->block ||
		    si_mem_available() < (long)(block + HOST_MARGIN_PAGES))
			break;
		if (fatal_signal_pending(current))
			return -EINTR;
		if (claim_block(end - block, end - 1, claim->node))
			claim->claimed += claim->block;
		cond_resched();
	}
	return 0;
}

/* Takes the frames from @first to @last out of @run, which has them all, and frees @run. */
static void cut_run(struct interval_tree_node *run, unsigned long first, unsigned long last)
{
	struct interval_tree_node *below = NULL, *above = NULL;

	if (run->start < first)
		below = new_run(run->start, first - 1);
	if (last < run->last)
		above = new_run(last + 1, run->last);

	spin_lock(&runs_lock);
	interval_tree_remove(run, &runs);
	if (below)
		interval_tree_insert(below, &runs);
	if (above)
		interval_tree_insert(above, &runs);
	spin_unlock(&runs_lock);
	kfree(run);
}

void zebram_pool_shrink(unsigned long first, unsigned long last)
{
	struct interval_tree_node *run;

	while ((run = first_run(first, last))) {
		unsigned long from = max(first, run->start), to = min(last, run->last);

		cut_run(run, from, to);
		for (unsigned long pfn = from; pfn <= to; pfn++) {
			__free_page(pfn_to_page(pfn));
			cond_resched();
		}
	}
}

void zebram_pool_release(void)
{
	zebram_pool_shrink(0, ULONG_MAX);
}

int zebram_pool_list(struct zebram_pool_extent __user *extents, u32 *count)
{
	struct interval_tree_node *run = first_run(0, ULONG_MAX);
	u32 room = *count;

	for (*count = 0; run; run = interval_tree_iter_next(run, 0, ULONG_MAX), ++*count) {
		struct zebram_pool_extent extent = {
			.start = PFN_PHYS(run->start),
			.bytes = PFN_PHYS(run->last - run->start + 1),
			.node = node_of(run->start),
		};

		if (*count < room && copy_to_user(extents + *count, &extent, sizeof(extent)))
			return -EFAULT;
	}
	return *count > room ? -ENOSPC : 0;
}

bool zebram_pool_contains(unsigned long first, unsigned long last)
{
	while (first <= last) {
		struct interval_tree_node *run = first_run(first, first);

		if (!run)
			return false;
		first = run->last + 1;
	}
	return true;
}

bool zebram_pool_narrow(unsigned long *first, unsigned long *last)
{
	const struct interval_tree_node *run = first_run(*first, *last);

	if (!run)
		return false;
	*first = max(*first, run->start);
	*last = min(*last, run->last);
	return true;
}

bool zebram_pool_has_frame(unsigned long pfn)
{
	bool found;

	spin_lock(&runs_lock);
	found = first_run(pfn, pfn);
	spin_unlock(&runs_lock);
	return found;
}

void zebram_pool_mark_failed(unsigned long pfn)
{
	WRITE_ONCE(any_failed, true);
	if (!PageHWPoison(pfn_to_page(pfn)))
		pr_err("frame %#lx has failed\n", pfn);
	SetPageHWPoison(pfn_to_page(pfn));
}

/* The frame keeps our reference, so that nobody ever gets it again. */
static void retire(unsigned long pfn)
{
	pr_warn("the failed frame %#lx leaves the pool\n", pfn);
	cut_run(first_run(pfn, pfn), pfn, pfn);
}

/* Takes poisoned frames out of a range of the pool, and says whether there were any. */
bool zebram_pool_retire_failed(unsigned long first, unsigned long last)
{
	bool found = false;

	if (!READ_ONCE(any_failed))
		return false;
	for (unsigned long pfn = first; pfn <= last; pfn++) {
		if (PageHWPoison(pfn_to_page(pfn))) {
			retire(pfn);
			found = true;
		}
		cond_resched();
	}
	return found;
}
