// SPDX-License-Identifier: GPL-2.0-or-later
#include <asm/asm.h>
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "domain.h"
#include "pool.h"
#include "tripwire.h"
#include "words.h"

static int report(struct zebram_scan *scan, u64 address, u64 bits)
{
	struct zebram_flip __user *flips = u64_to_user_ptr(scan->flips);
	struct zebram_flip flip = { .address = address, .bits = bits };

	if (copy_to_user(flips + scan->nr_flips, &flip, sizeof(flip)))
		return -EFAULT;
	scan->nr_flips++;
	return 0;
}

/* A word is repaired only once it has been reported, so a bad pointer loses no evidence. */
static int check_frame(struct zebram_scan *scan, unsigned long pfn)
{
	u64 *frame = page_address(pfn_to_page(pfn));

	for (int index = 0;; index++) {
		int err;

		index = words_find_other(frame, index, ZEBRAM_TRIPWIRE);
		if (index == WORDS_IN_FRAME)
			return 0;
		if (index == WORDS_UNREADABLE) {
			zebram_pool_mark_failed(pfn);
			return report(scan, PFN_PHYS(pfn), 0);
		}
		err = report(scan, PFN_PHYS(pfn) + index * sizeof(u64),
			     frame[index] ^ ZEBRAM_TRIPWIRE);
		if (err)
			return err;
		frame[index] = ZEBRAM_TRIPWIRE;
	}
}

/*
 * Finds the first stretch of tripwires from *@first to *@last, and narrows the range to it.
 * Returns false if there is none.
 */
static bool narrow_to_tripwires(unsigned long *first, unsigned long *last)
{
	while (*first <= *last) {
		unsigned long end = *last;
		const struct zspan *span;

		if (!zebram_pool_narrow(first, &end))
			return false;
		span = zebram_domain_first_span(*first, end);
		if (span && span->frames.start > *first) {
			end = span->frames.start - 1;
		} else if (span && zebram_region_is_tripwire(span->region)) {
			end = min(end, span->frames.last);
		} else if (span) {
			*first = span->frames.last + 1;
			continue;
		}
		*last = end;
		return true;
	}
	return false;
}

int zebram_tripwire_scan(struct zebram_scan *scan)
{
	unsigned long end = PHYS_PFN(scan->start + scan->bytes);
	unsigned long pfn = PHYS_PFN(scan->start), last = end - 1;
	u32 room = scan->nr_flips;

	scan->nr_flips = 0;
	scan->checked = 0;
	for (; narrow_to_tripwires(&pfn, &last); last = end - 1) {
		for (; pfn <= last; pfn++) {
			int err;

			if (room - scan->nr_flips < WORDS_IN_FRAME)
				goto out;
			if (PageHWPoison(pfn_to_page(pfn)))
				continue;
			if (pfn < last && !PageHWPoison(pfn_to_page(pfn + 1)))
				words_prefetch(page_address(pfn_to_page(pfn + 1)));
			err = check_frame(scan, pfn);
			if (err)
				return err;
			scan->checked += PAGE_SIZE;
			cond_resched();
		}
	}
	pfn = end;
out:
	scan->start = PFN_PHYS(pfn);
	scan->bytes = PFN_PHYS(end - pfn);
	return 0;
}
