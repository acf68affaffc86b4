/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Everything that differs between kernels. probe.sh explains the lines that begin with "Probe". */
#ifndef ZEBRAM_SWAP_COMPAT_H
#define ZEBRAM_SWAP_COMPAT_H

#include <linux/blkdev.h>
#include <linux/sizes.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "zebram-swap needs Linux 6.1 or later"
#endif

#define ZSD_MAX_DISCARD_SECTORS (SZ_1G >> SECTOR_SHIFT)

/* Before Linux 6.3, swap takes a disk to be synchronous if it has ->rw_page(). */
/* Probe ZSD_HAVE_RW_PAGE in linux/blkdev.h for \(\*rw_page\) */

/* From then until 6.10 a flag of the queue says so, and since 6.11 a feature among its limits. */
/* Probe ZSD_HAVE_QUEUE_FLAGS in linux/blkdev.h for define QUEUE_FLAG_STABLE_WRITES */
static inline void zsd_set_queue_flags(struct request_queue *queue)
{
#ifdef ZSD_HAVE_QUEUE_FLAGS
	blk_queue_flag_set(QUEUE_FLAG_NONROT, queue);
	blk_queue_flag_set(QUEUE_FLAG_STABLE_WRITES, queue);
#ifndef ZSD_HAVE_RW_PAGE
	blk_queue_flag_set(QUEUE_FLAG_SYNCHRONOUS, queue);
#endif
#endif
}

/* Before Linux 6.9, a disk gets its limits after it is allocated. */
/* Probe ZSD_HAVE_LATE_LIMITS in linux/blkdev.h for define blk_alloc_disk\(node_id\) */
#ifdef ZSD_HAVE_LATE_LIMITS

static inline struct gendisk *zsd_alloc_disk_with(const struct queue_limits *limits)
{
	struct gendisk *disk = blk_alloc_disk(NUMA_NO_NODE);

	if (!disk)
		return ERR_PTR(-ENOMEM);
	blk_queue_logical_block_size(disk->queue, limits->logical_block_size);
	blk_queue_dma_alignment(disk->queue, limits->dma_alignment);
	disk->queue->limits.discard_granularity = limits->discard_granularity;
	blk_queue_max_discard_sectors(disk->queue, limits->max_hw_discard_sectors);
	blk_queue_max_write_zeroes_sectors(disk->queue, limits->max_write_zeroes_sectors);
	return disk;
}

#else
#define zsd_alloc_disk_with(limits) blk_alloc_disk(limits, NUMA_NO_NODE)
#endif

/*
 * Returns a synchronous disk that takes whole, aligned pages, or an ERR_PTR(). Writes must be
 * stable, because a page is compressed where it lies.
 */
static inline struct gendisk *zsd_alloc_disk(void)
{
	struct queue_limits limits = {
#ifndef ZSD_HAVE_QUEUE_FLAGS
		.features = BLK_FEAT_SYNCHRONOUS | BLK_FEAT_STABLE_WRITES,
#endif
		.logical_block_size = PAGE_SIZE,
		.dma_alignment = PAGE_SIZE - 1,
		.discard_granularity = PAGE_SIZE,
		.max_hw_discard_sectors = ZSD_MAX_DISCARD_SECTORS,
		.max_write_zeroes_sectors = ZSD_MAX_DISCARD_SECTORS,
	};
	struct gendisk *disk = zsd_alloc_disk_with(&limits);

	if (!IS_ERR(disk))
		zsd_set_queue_flags(disk->queue);
	return disk;
}

#endif
