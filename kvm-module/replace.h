/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which frame a page of a region has now. It is the one that the region's extents give, until
 * that frame fails and one of the domain's replacement frames takes its place. Those lie in the
 * domain's own safe rows, so a replacement moves no fence.
 */
#ifndef ZEBRAM_REPLACE_H
#define ZEBRAM_REPLACE_H

#include <linux/rwsem.h>

#include "region.h"

struct zpage {
	const struct zregion *region; /* NULL for no page */
	pgoff_t index;		      /* below the region's nr_pages */
};

struct zreplacements {
	/*
	 * Held to read while a page's frame is looked up and used, and to write while a frame is
	 * taken away or its folio is split. It nests inside mmap_lock and outside folio locks.
	 */
	struct rw_semaphore lock;
	unsigned int used;
	struct zpage pages[ZEBRAM_REPLACEMENT_FRAMES]; /* what each used frame was given to */
};

/* How many frames of a domain's @spare region stand behind padding. The others replace. */
pgoff_t zebram_replace_padding_frames(const struct zregion *spare);

/* The frame of @page. Needs the lock. */
struct page *zebram_replace_lookup(struct zpage page);

/* The page that has frame @pfn of @span, or no page if the frame is unused. Needs the lock. */
struct zpage zebram_replace_page_of(const struct zspan *span, unsigned long pfn);

/*
 * Takes @page out of every process and guest, and splits its folio. Returns false if something
 * still references the frame, such as a device. Needs the lock for writing.
 */
bool zebram_replace_unmap(struct zpage page);

/*
 * Gives @page a replacement frame, which holds zeros unless @keep_contents. Returns -EBUSY if the
 * old frame is pinned, -ENOSPC if none is left, or -EIO. Needs the lock for writing.
 */
int zebram_replace(struct zpage page, bool keep_contents);

#endif
