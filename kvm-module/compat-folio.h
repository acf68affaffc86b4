/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the allocator keeps in a large folio's first tail pages. This follows the kernel's
 * prep_compound_head(), which modules cannot call. Nothing here is trusted: huge.c compares the
 * result with a folio of the kernel's making before it uses any.
 */
#ifndef ZEBRAM_COMPAT_FOLIO_H
#define ZEBRAM_COMPAT_FOLIO_H

#include <linux/mm.h>

/* Later kernels wrap the word in a structure. */
static inline unsigned long *page_flags_word(struct page *page)
{
	return (unsigned long *)&page->flags;
}

/* Probe HAVE_PLAIN_COMPOUND_HEAD in linux/page-flags.h for set_compound_head\(.*\*head\)$ */
#ifdef HAVE_PLAIN_COMPOUND_HEAD
#define set_compound_head(tail, head, order) set_compound_head(tail, head)
#endif

/* Before the order moved into the second page's flags, these were all that it used. */
/* Probe HAVE_DOUBLE_MAP in linux/page-flags.h for \<PG_double_map\> */
#ifndef PAGE_FLAGS_SECOND
#if defined(HAVE_DOUBLE_MAP) && defined(CONFIG_MEMORY_FAILURE)
#define PAGE_FLAGS_SECOND (BIT(PG_has_hwpoisoned) | BIT(PG_double_map))
#elif defined(HAVE_DOUBLE_MAP)
#define PAGE_FLAGS_SECOND BIT(PG_double_map)
#elif defined(CONFIG_MEMORY_FAILURE)
#define PAGE_FLAGS_SECOND BIT(PG_has_hwpoisoned)
#else
#define PAGE_FLAGS_SECOND 0
#endif
#endif

/* Probe HAVE_COMPOUND_PINCOUNT in linux/mm_types.h for atomic_t compound_pincount; */
/* Probe HAVE_FOLIO_ENTIRE_MAPCOUNT in linux/mm_types.h for atomic_t _entire_mapcount; */
/* Probe HAVE_FOLIO_LARGE_MAPCOUNT in linux/mm_types.h for atomic_t _large_mapcount; */
/* Probe HAVE_FOLIO_PAGES_MAPPED in linux/mm_types.h for atomic_t _nr_pages_mapped; */
/* Probe HAVE_FOLIO_NR_PAGES in linux/mm_types.h for unsigned int _folio_nr_pages; */
#ifdef HAVE_COMPOUND_PINCOUNT

static inline void init_large_folio(struct folio *folio, unsigned int order)
{
	set_compound_page_dtor(&folio->page, COMPOUND_PAGE_DTOR);
	set_compound_order(&folio->page, order);
	atomic_set(compound_mapcount_ptr(&folio->page), -1);
	atomic_set(compound_pincount_ptr(&folio->page), 0);
}

#else

static inline void init_large_folio(struct folio *folio, unsigned int order)
{
	set_mask_bits(&folio->_flags_1, 0, order);
	atomic_set(&folio->_pincount, 0);
	INIT_LIST_HEAD(&folio->_deferred_list);
#ifdef HAVE_FOLIO_NR_PAGES
	folio->_folio_nr_pages = 1U << order;
#endif
#ifdef NR_PAGES_IN_LARGE_FOLIO
	folio->_nr_pages = 1U << order;
#endif
#ifdef HAVE_FOLIO_ENTIRE_MAPCOUNT
	atomic_set(&folio->_entire_mapcount, -1);
#endif
#ifdef HAVE_FOLIO_LARGE_MAPCOUNT
	atomic_set(&folio->_large_mapcount, -1);
#endif
#ifdef HAVE_FOLIO_PAGES_MAPPED
	if (!IS_ENABLED(CONFIG_NO_PAGE_MAPCOUNT))
		atomic_set(&folio->_nr_pages_mapped, 0);
#endif
#ifdef CONFIG_MM_ID
	folio->_mm_ids = 0;
	folio->_mm_id_mapcount[0] = -1;
	folio->_mm_id_mapcount[1] = -1;
#endif
}

#endif

/* This count lies where a small page names its memory cgroup. */
static inline void forget_large_folio(struct folio *folio)
{
#ifdef NR_PAGES_IN_LARGE_FOLIO
	folio->_nr_pages = 0;
#endif
}

#endif
