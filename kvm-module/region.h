/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A region is a list of extents that reads as one file. */
#ifndef ZEBRAM_REGION_H
#define ZEBRAM_REGION_H

#include <linux/fs.h>
#include <linux/interval_tree.h>

#include "uapi/zebram.h"

struct zspan {
	struct interval_tree_node frames; /* in the tree of owned frames */
	pgoff_t index;			  /* of the first frame in the file */
	struct zregion *region;
};

/* Constant once its domain is listed. */
struct zregion {
	struct zebram_region info;
	struct zdomain *domain;
	struct zspan *spans; /* info.nr_extents of the domain's */
	pgoff_t nr_pages;    /* without the padding */
	/*
	 * Holds the address space that the frames point to. It belongs to no
	 * mount that user space sees, because a pinned frame outlives those.
	 */
	struct inode *inode;
};

int zebram_region_init(void);
void zebram_region_exit(void);

/* Numbers the pages of a region whose info and spans are set, and gives it its inode. */
int zebram_region_prepare(struct zregion *region);

/* Guard rows that hold no swap go on serving as tripwires while a domain owns them. */
static inline bool zebram_region_is_tripwire(const struct zregion *region)
{
	return region->info.kind == ZEBRAM_KIND_GUARD && !region->info.file_bytes;
}

/*
 * These work on the frames of @span from @first to @last. Attaching zeroes them and makes them
 * the region's pages. Detaching makes them tripwires again, and needs their folios to be small.
 */
void zebram_region_attach(const struct zspan *span, unsigned long first, unsigned long last);
void zebram_region_detach(const struct zspan *span, unsigned long first, unsigned long last);

/* Makes a small frame the page at @index, and leaves its contents. */
void zebram_region_adopt(const struct zregion *region, pgoff_t index, unsigned long pfn);

/* The frame that the extents give to @index, which is below nr_pages. See also replace.h. */
unsigned long zebram_region_frame(const struct zregion *region, pgoff_t index);

#endif
