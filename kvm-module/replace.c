// SPDX-License-Identifier: GPL-2.0-or-later
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include "domain.h"
#include "huge.h"
#include "replace.h"

/* KVM and direct I/O hold references for a moment. We wait this many times for them to go. */
#define UNMAP_TRIES 10

pgoff_t zebram_replace_padding_frames(const struct zregion *spare)
{
	if (spare->nr_pages > ZEBRAM_REPLACEMENT_FRAMES)
		return spare->nr_pages - ZEBRAM_REPLACEMENT_FRAMES;
	return spare->nr_pages;
}

static unsigned int nr_replacements(const struct zdomain *domain)
{
	if (!domain->spare)
		return 0;
	return domain->spare->nr_pages - zebram_replace_padding_frames(domain->spare);
}

static struct page *replacement_frame(const struct zdomain *domain, unsigned int number)
{
	pgoff_t index = zebram_replace_padding_frames(domain->spare) + number;

	return pfn_to_page(zebram_region_frame(domain->spare, index));
}

struct page *zebram_replace_lookup(struct zpage page)
{
	const struct zdomain *domain = page.region->domain;
	const struct zreplacements *replacements = &domain->replacements;

	lockdep_assert_held(&replacements->lock);
	/* A replacement can fail in turn, so the latest one counts. */
	for (unsigned int i = replacements->used; i--;)
		if (replacements->pages[i].region == page.region &&
		    replacements->pages[i].index == page.index)
			return replacement_frame(domain, i);
	return pfn_to_page(zebram_region_frame(page.region, page.index));
}

struct zpage zebram_replace_page_of(const struct zspan *span, unsigned long pfn)
{
	struct zpage page = { span->region, span->index + pfn - span->frames.start };
	const struct zdomain *domain = span->region->domain;

	if (page.region == domain->spare) {
		pgoff_t padding = zebram_replace_padding_frames(domain->spare);

		if (page.index >= padding)
			page = domain->replacements.pages[page.index - padding];
	} else if (!page.region->info.file_bytes) {
		page.region = NULL;
	}
	if (page.region && zebram_replace_lookup(page) != pfn_to_page(pfn))
		page.region = NULL;
	return page;
}

static void unmap_padding(const struct zdomain *domain)
{
	for (u32 i = 0; i < domain->nr_regions; i++) {
		const struct zregion *region = &domain->regions[i];

		unmap_mapping_range(region->inode->i_mapping, PFN_PHYS(region->nr_pages), 0, true);
	}
}

/* Returns whether the folio is now small, and has no reference but the pool's. */
static bool release_folio(struct folio *folio, const struct zregion *region)
{
	unsigned long pfn = folio_pfn(folio);
	pgoff_t index = folio->index;

	if (!folio_test_large(folio))
		return folio_ref_count(folio) == 1;
	if (!zebram_huge_split(folio))
		return false;
	for (unsigned long i = 0; i < ZEBRAM_HUGE_PAGES; i++)
		zebram_region_adopt(region, index + i, pfn + i);
	return true;
}

bool zebram_replace_unmap(struct zpage page)
{
	struct folio *folio = page_folio(zebram_replace_lookup(page));
	const struct zdomain *domain = page.region->domain;

	lockdep_assert_held_write(&domain->replacements.lock);
	/* A fault that has found this folio keeps it locked until it has mapped it. */
	folio_lock(folio);
	folio_unlock(folio);
	if (page.region == domain->spare)
		unmap_padding(domain);
	else
		unmap_mapping_range(page.region->inode->i_mapping, PFN_PHYS(folio->index),
				    folio_size(folio), true);

	for (int i = 0; i < UNMAP_TRIES; i++) {
		if (release_folio(folio, page.region))
			return true;
		msleep(20);
	}
	return false;
}

int zebram_replace(struct zpage page, bool keep_contents)
{
	struct zdomain *domain = page.region->domain;
	struct zreplacements *replacements = &domain->replacements;
	struct page *old = zebram_replace_lookup(page);
	struct page *new;

	for (;; replacements->used++) {
		if (replacements->used == nr_replacements(domain)) {
			pr_warn_ratelimited("domain %s has no replacement frame left\n",
					    domain->name);
			return -ENOSPC;
		}
		new = replacement_frame(domain, replacements->used);
		if (!PageHWPoison(new))
			break;
	}
	if (!zebram_replace_unmap(page))
		return -EBUSY;
	if (!keep_contents)
		clear_page(page_address(new));
	else if (copy_mc_to_kernel(page_address(new), page_address(old), PAGE_SIZE))
		return -EIO;

	zebram_region_adopt(page.region, page.index, page_to_pfn(new));
	replacements->pages[replacements->used++] = page;
	pr_info("domain %s: frame %#lx replaces %#lx\n", domain->name, page_to_pfn(new),
		page_to_pfn(old));
	return 0;
}
