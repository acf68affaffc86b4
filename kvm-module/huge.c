// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel makes a large folio only out of free pages, and splits none that is
 * outside the page cache. Passing our frames through its allocator would let the
 * host take one in the middle of the pool, so they are joined and split in place,
 * the way hugetlb used to treat its gigantic pages.
 *
 * The pool's frames are always small. A folio is large only while one domain owns
 * all of it, so its single reference count speaks for that domain alone.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/moduleparam.h>
#include <linux/poison.h>

#include "compat-folio.h"
#include "huge.h"

/* The self-test's folio. It has every kind of tail page, and is small enough always to be had. */
#define SAMPLE_ORDER PAGE_ALLOC_COSTLY_ORDER
#define SAMPLE_PAGES (1U << SAMPLE_ORDER)

static bool layout_known __ro_after_init;

static bool huge_pages = true;
module_param(huge_pages, bool, 0644);
MODULE_PARM_DESC(huge_pages, "Map the RAM of new fenced domains with 2 MiB pages (default: Y)");

bool zebram_huge_enabled(void)
{
	return layout_known && READ_ONCE(huge_pages);
}

static void unfreeze(struct page *head, unsigned long count)
{
	for (unsigned long i = 0; i < count; i++)
		page_ref_unfreeze(head + i, 1);
}

/* A count of zero turns away those who find pages by number, such as fast GUP. */
static bool freeze(struct page *head)
{
	for (unsigned long i = 0; i < ZEBRAM_HUGE_PAGES; i++) {
		if (!page_ref_freeze(head + i, 1)) {
			unfreeze(head, i);
			return false;
		}
	}
	return true;
}

/* Flags change atomically here, because a memory failure may mark any frame at any time. */
static void clear_second_flags(struct page *head)
{
	set_mask_bits(page_flags_word(head + 1), PAGE_FLAGS_SECOND, 0);
}

static void join_frozen(struct page *head, unsigned int order)
{
	for (unsigned long i = 1; i < BIT(order); i++) {
		head[i].mapping = TAIL_MAPPING;
		set_page_private(head + i, 0);
		set_compound_head(head + i, head, order);
	}
	clear_second_flags(head);
	init_large_folio(page_folio(head), order);
	set_bit(PG_head, page_flags_word(head));
}

static void split_frozen(struct page *head, unsigned int order)
{
	clear_bit(PG_head, page_flags_word(head));
	clear_second_flags(head);
	forget_large_folio(page_folio(head));
	for (unsigned long i = 1; i < BIT(order); i++) {
		head[i].mapping = NULL;
		set_page_private(head + i, 0);
		clear_compound_head(head + i);
	}
}

void zebram_huge_join(unsigned long pfn)
{
	struct page *head = pfn_to_page(pfn);

	if (!freeze(head))
		return;
	join_frozen(head, ZEBRAM_HUGE_ORDER);
	unfreeze(head, 1);
}

bool zebram_huge_split(struct folio *folio)
{
	struct page *head = folio_page(folio, 0);

	if (!folio_ref_freeze(folio, 1))
		return false;
	split_frozen(head, ZEBRAM_HUGE_ORDER);
	unfreeze(head, ZEBRAM_HUGE_PAGES);
	return true;
}

/* memory_failure() marks the frame, but tells its folio only if that is on an LRU list. */
void zebram_huge_check_poison(struct folio *folio)
{
	struct page *head = folio_page(folio, 0);

	for (unsigned long i = 0; i < ZEBRAM_HUGE_PAGES; i++)
		if (PageHWPoison(head + i))
			folio_set_has_hwpoisoned(folio);
}

/* Whatever we write into a folio, the kernel must have written the same. */
static bool __init rejoins_unchanged(struct page *head, const struct page *original)
{
	split_frozen(head, SAMPLE_ORDER);
	join_frozen(head, SAMPLE_ORDER);
	return !memcmp(head, original, SAMPLE_PAGES * sizeof(*head));
}

/*
 * A split must leave no trace of the folio, so every page must look like the first. A free page may
 * hold anything in its list and its index. Clearing those also keeps the next test from passing on
 * values that the kernel left there.
 */
static bool __init splits_cleanly(struct page *head)
{
	const size_t compared = sizeof(*head) - offsetof(struct page, lru);

	split_frozen(head, SAMPLE_ORDER);
	for (unsigned int i = 0; i < SAMPLE_PAGES; i++) {
		struct page *page = head + i;

		if (PageCompound(page))
			return false;
		memset(&page->lru, 0, sizeof(page->lru));
		page_folio(page)->index = 0;
		if (memcmp((void *)(page + 1) - compared, (void *)(head + 1) - compared, compared))
			return false;
	}
	return true;
}

/* We must write all that the kernel reads. */
static bool __init joins_completely(struct page *head)
{
	struct folio *folio = page_folio(head);

	join_frozen(head, SAMPLE_ORDER);
	return page_folio(head + SAMPLE_PAGES - 1) == folio && folio_order(folio) == SAMPLE_ORDER &&
	       folio_nr_pages(folio) == SAMPLE_PAGES && !folio_mapped(folio) &&
	       !folio_entire_mapcount(folio) && !folio_maybe_dma_pinned(folio);
}

/* The sample is frozen throughout and put back as it was, so a failure does no harm. */
static bool __init self_test(struct page *head)
{
	struct page original[SAMPLE_PAGES];
	bool passed;

	while (!page_ref_freeze(head, 1))
		cond_resched();
	memcpy(original, head, sizeof(original));
	passed =
		rejoins_unchanged(head, original) && splits_cleanly(head) && joins_completely(head);
	memcpy(head, original, sizeof(original));
	page_ref_unfreeze(head, 1);
	return passed;
}

void __init zebram_huge_init(void)
{
	struct page *sample;

	if (!IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE)) {
		pr_warn("no huge pages: this kernel lacks CONFIG_TRANSPARENT_HUGEPAGE\n");
		return;
	}
	sample = alloc_pages(GFP_KERNEL | __GFP_COMP, SAMPLE_ORDER);
	if (!sample) {
		pr_warn("no huge pages: there is no memory to test them; load the module again\n");
		return;
	}
	layout_known = self_test(sample);
	put_page(sample);
	if (!layout_known)
		pr_warn("no huge pages: this kernel lays out its folios in an unknown way\n");
}
