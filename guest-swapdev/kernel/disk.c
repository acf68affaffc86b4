// SPDX-License-Identifier: GPL-2.0-or-later
/* The store as a block device: a slot is a page, and every request ends before it returns. */
#include <linux/bio.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/slab.h>

#include "compat.h"
#include "driver.h"

static_assert(PAGE_SIZE == ZSTORE_PAGE_SIZE);

static int zsd_transfer(struct zsd *zsd, sector_t sector, struct page *page, bool write)
{
	u32 slot = sector >> PAGE_SECTORS_SHIFT;

	if (write)
		return zstore_write(zsd->store, slot, page_address(page));
	return zstore_read(zsd->store, slot, page_address(page));
}

static int zsd_transfer_bio(struct zsd *zsd, struct bio *bio)
{
	struct bvec_iter iter;
	struct bio_vec vec;
	int err;

	bio_for_each_segment(vec, bio, iter) {
		/* The queue's limits forbid this, but kernel callers can ignore them. */
		if (vec.bv_len != PAGE_SIZE)
			return -EINVAL;
		err = zsd_transfer(zsd, iter.bi_sector, vec.bv_page, op_is_write(bio_op(bio)));
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

static int zsd_discard_bio(struct zsd *zsd, struct bio *bio)
{
	u32 slot = bio->bi_iter.bi_sector >> PAGE_SECTORS_SHIFT;
	u32 end = bio_end_sector(bio) >> PAGE_SECTORS_SHIFT;
	int err = 0;

	for (; slot < end && !err; slot++) {
		err = zstore_discard(zsd->store, slot);
		cond_resched();
	}
	return err;
}

static int zsd_serve(struct zsd *zsd, struct bio *bio)
{
	if (!IS_ALIGNED(bio->bi_iter.bi_sector, PAGE_SECTORS) ||
	    !PAGE_ALIGNED(bio->bi_iter.bi_size))
		return -EINVAL;

	switch (bio_op(bio)) {
	case REQ_OP_READ:
	case REQ_OP_WRITE:
		return zsd_transfer_bio(zsd, bio);
	case REQ_OP_DISCARD:
	case REQ_OP_WRITE_ZEROES: /* an empty slot reads as zeros */
		return zsd_discard_bio(zsd, bio);
	default:
		return -EOPNOTSUPP;
	}
}

static void zsd_submit_bio(struct bio *bio)
{
	bio->bi_status = errno_to_blk_status(zsd_serve(bio->bi_bdev->bd_disk->private_data, bio));
	bio_endio(bio);
}

#ifdef ZSD_HAVE_RW_PAGE
/*
 * On an error the caller tries again with a bio, and must be left to: only its completion
 * handler dirties a page again that could not be written.
 */
static int zsd_rw_page(struct block_device *bdev, sector_t sector, struct page *page,
		       enum req_op op)
{
	int err;

	if (PageCompound(page) || sector >= bdev_nr_sectors(bdev))
		return -EOPNOTSUPP;
	err = zsd_transfer(bdev->bd_disk->private_data, sector, page, op_is_write(op));
	if (!err)
		page_endio(page, op_is_write(op), 0);
	return err;
}
#endif

/* The kernel calls this under the swap area's spinlock, so it must not sleep. */
static void zsd_swap_slot_free_notify(struct block_device *bdev, unsigned long slot)
{
	struct zsd *zsd = bdev->bd_disk->private_data;

	zstore_discard(zsd->store, slot);
}

static void zsd_free(struct zsd *zsd)
{
	zstore_destroy(zsd->store);
	kfree(zsd);
}

/*
 * The store lives as long as the disk, which an open file can keep beyond the removal of the PCI
 * device. The block layer calls this when the last reference goes, but only for a disk that was
 * added.
 */
static void zsd_free_disk(struct gendisk *disk)
{
	zsd_free(disk->private_data);
}

static const struct block_device_operations zsd_operations = {
	.owner = THIS_MODULE,
	.submit_bio = zsd_submit_bio,
#ifdef ZSD_HAVE_RW_PAGE
	.rw_page = zsd_rw_page,
#endif
	.swap_slot_free_notify = zsd_swap_slot_free_notify,
	.free_disk = zsd_free_disk,
};

static int zsd_add_disk(struct zsd *zsd, struct device *parent)
{
	struct gendisk *disk = zsd_alloc_disk();
	int err;

	if (IS_ERR(disk))
		return PTR_ERR(disk);
	zsd->disk = disk;
	disk->private_data = zsd;
	disk->fops = &zsd_operations;
	disk->flags |= GENHD_FL_NO_PART;
	strscpy(disk->disk_name, ZSD_DISK, sizeof(disk->disk_name));
	set_capacity(disk, (sector_t)zstore_slots(zsd->store) << PAGE_SECTORS_SHIFT);
	err = device_add_disk(parent, disk, zsd_disk_groups);
	if (err)
		put_disk(disk);
	return err;
}

struct zsd *zsd_disk_create(struct device *parent, const struct zstore_config *config)
{
	struct zsd *zsd = kzalloc(sizeof(*zsd), GFP_KERNEL);
	int err;

	if (!zsd)
		return ERR_PTR(-ENOMEM);
	zsd->config = *config;
	zsd_flips_init(zsd);
	err = zstore_create(&zsd->store, &zsd->config);
	if (err) {
		kfree(zsd);
		return ERR_PTR(err);
	}
	err = zsd_add_disk(zsd, parent);
	if (err) {
		zsd_free(zsd);
		return ERR_PTR(err);
	}
	return zsd;
}

void zsd_disk_remove(struct zsd *zsd)
{
	/* Waits for requests in flight, and fails all later ones. */
	del_gendisk(zsd->disk);
	zsd_flips_stop(zsd);
	put_disk(zsd->disk);
}
