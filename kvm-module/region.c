// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/bsearch.h>
#include <linux/fs_context.h>
#include <linux/mount.h>
#include <linux/pagemap.h>
#include <linux/pseudo_fs.h>

#include "huge.h"
#include "pool.h"
#include "region.h"

static struct vfsmount *internal_mount;

static const struct address_space_operations region_aops = {
	.dirty_folio = noop_dirty_folio,
};

static pgoff_t span_pages(const struct zspan *span)
{
	return span->frames.last - span->frames.start + 1;
}

int zebram_region_prepare(struct zregion *region)
{
	struct inode *inode;

	for (u32 i = 0; i < region->info.nr_extents; i++) {
		region->spans[i].index = region->nr_pages;
		region->spans[i].region = region;
		region->nr_pages += span_pages(&region->spans[i]);
		if (region->nr_pages > PHYS_PFN(region->info.file_bytes ?: ZEBRAM_MAX_FILE_BYTES))
			return -EINVAL;
	}
	if (!zebram_huge_enabled())
		region->info.flags &= ~ZEBRAM_REGION_HUGE;
	inode = alloc_anon_inode(internal_mount->mnt_sb);
	if (IS_ERR(inode))
		return PTR_ERR(inode);
	inode->i_mapping->a_ops = &region_aops;
	/* Nothing is allocated with this. It tells NUMA balancing that the pages cannot move. */
	mapping_set_gfp_mask(inode->i_mapping, GFP_KERNEL | GFP_DMA);
	inode->i_size = region->info.file_bytes;
	region->inode = inode;
	return 0;
}

/* Fast GUP, which KVM and O_DIRECT use, turns down pages that have no mapping. */
void zebram_region_adopt(const struct zregion *region, pgoff_t index, unsigned long pfn)
{
	struct folio *folio = pfn_folio(pfn);

	folio->mapping = region->inode->i_mapping;
	folio->index = index;
}

/* A huge mapping shows its folio from the start, so frame and index must align together. */
static void join_frames(const struct zspan *span, unsigned long first, unsigned long last)
{
	if (!IS_ALIGNED(span->frames.start - span->index, ZEBRAM_HUGE_PAGES))
		return;
	for (unsigned long pfn = round_up(first, ZEBRAM_HUGE_PAGES);
	     pfn + ZEBRAM_HUGE_PAGES - 1 <= last; pfn += ZEBRAM_HUGE_PAGES)
		zebram_huge_join(pfn);
}

void zebram_region_attach(const struct zspan *span, unsigned long first, unsigned long last)
{
	const struct zregion *region = span->region;

	/* A table page is overwritten whole each time that KVM takes it. */
	if (zebram_region_is_tripwire(region) || (region->info.flags & ZEBRAM_REGION_TABLES))
		return;
	zebram_pool_fill(first, last, 0);
	for (unsigned long pfn = first; pfn <= last; pfn++)
		zebram_region_adopt(region, span->index + pfn - span->frames.start, pfn);
	if (region->info.flags & ZEBRAM_REGION_HUGE)
		join_frames(span, first, last);
}

void zebram_region_detach(const struct zspan *span, unsigned long first, unsigned long last)
{
	/* These hold no data, and filling them would erase flips that nobody has seen yet. */
	if (zebram_region_is_tripwire(span->region))
		return;
	zebram_pool_fill(first, last, ZEBRAM_TRIPWIRE);
	for (unsigned long pfn = first; pfn <= last; pfn++) {
		struct folio *folio = pfn_folio(pfn);

		folio->mapping = NULL;
		folio->index = 0;
		folio_clear_dirty(folio);
	}
}

static int compare_index(const void *key, const void *element)
{
	const struct zspan *span = element;
	pgoff_t index = *(const pgoff_t *)key;

	return index < span->index ? -1 : index - span->index >= span_pages(span);
}

unsigned long zebram_region_frame(const struct zregion *region, pgoff_t index)
{
	const struct zspan *span = bsearch(&index, region->spans, region->info.nr_extents,
					   sizeof(*span), compare_index);

	return span->frames.start + index - span->index;
}

static int internal_init_fs_context(struct fs_context *fc)
{
	return init_pseudo(fc, ZEBRAM_FS_MAGIC) ? 0 : -ENOMEM;
}

/* There is no .owner, because the module's own mount would then keep it loaded for ever. */
static struct file_system_type internal_fs_type = {
	.name = "zebram",
	.init_fs_context = internal_init_fs_context,
	.kill_sb = kill_anon_super,
};

int __init zebram_region_init(void)
{
	internal_mount = kern_mount(&internal_fs_type);
	return PTR_ERR_OR_ZERO(internal_mount);
}

void zebram_region_exit(void)
{
	kern_unmount(internal_mount);
}
