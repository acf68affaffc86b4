// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/fs.h>
#include <linux/falloc.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "compat.h"
#include "domain.h"
#include "file.h"
#include "huge.h"

/* Padding maps each spare frame many times, and the frame's counters must not wrap. */
#define MAX_REFERENCES (INT_MAX / 4)

static struct zregion *region_of(struct file *file)
{
	return file_inode(file)->i_private;
}

/* Taking turns spreads the pins of an assigned device, which pins every page of padding. */
static struct zpage page_at(const struct zregion *region, pgoff_t index)
{
	const struct zregion *spare = region->domain->spare;

	if (index < region->nr_pages)
		return (struct zpage){ region, index };
	return (struct zpage){ spare,
			       (index - region->nr_pages) % zebram_replace_padding_frames(spare) };
}

static vm_fault_t hand_out(struct vm_fault *vmf, struct page *page)
{
	struct folio *folio = page_folio(page);

	/* Left to the caller, a poisoned page would be evicted from a page cache it is not in. */
	if (PageHWPoison(page))
		return VM_FAULT_HWPOISON;
	if (folio_ref_count(folio) > MAX_REFERENCES)
		return VM_FAULT_SIGBUS;
	/* Given one page of a large folio, the caller maps all of it if it can. */
	if (folio_test_large(folio))
		zebram_huge_check_poison(folio);
	folio_get(folio);
	/* The caller unlocks it once it is mapped, which zebram_replace_unmap() waits for. */
	folio_lock(folio);
	vmf->page = page;
	return VM_FAULT_LOCKED;
}

static vm_fault_t zebram_fault(struct vm_fault *vmf)
{
	const struct zregion *region = region_of(vmf->vma->vm_file);
	struct rw_semaphore *lock = &region->domain->replacements.lock;
	vm_fault_t result;

	if (vmf->pgoff >= PHYS_PFN(region->info.file_bytes))
		return VM_FAULT_SIGBUS;
	down_read(lock);
	result = hand_out(vmf, zebram_replace_lookup(page_at(region, vmf->pgoff)));
	up_read(lock);
	return result;
}

/* No .page_mkwrite: there is no writeback, and long-term pins would be refused. */
static const struct vm_operations_struct zebram_vm_operations = {
	.fault = zebram_fault,
};

/* The file's private_data is set once the holder has mapped it, and may then pass it on. */
static int check_cover(struct file *file)
{
	struct zregion *region = region_of(file);
	int err;

	if (region->info.flags & ZEBRAM_REGION_AUX)
		return zebram_cover_hold(&region->domain->cover);
	if (!(region->info.flags & ZEBRAM_REGION_GUEST) || READ_ONCE(file->private_data))
		return 0;
	err = zebram_cover_admit(region->domain);
	if (!err)
		WRITE_ONCE(file->private_data, region);
	return err;
}

static int zebram_mmap(struct file *file, struct vm_area_struct *vma)
{
	pgoff_t size = PHYS_PFN(region_of(file)->info.file_bytes);
	int err;

	/* A private mapping would move each written page to ordinary memory. */
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	/* QEMU carries on after a failed ftruncate(), so a wrong size has to fail here. */
	if (vma->vm_pgoff >= size || vma_pages(vma) > size - vma->vm_pgoff)
		return -ENXIO;
	err = check_cover(file);
	if (err)
		return err;
	/*
	 * Not VM_PFNMAP, which would rule out O_DIRECT into guest RAM, and not
	 * VM_MIXEDMAP, under which a huge mapping would never drop its reference.
	 */
	vm_flags_set(vma, VM_DONTEXPAND);
	vma->vm_ops = &zebram_vm_operations;
	return 0;
}

/* Returns false if the page's frame has failed. */
static bool zero_part(struct zpage page, size_t offset, size_t bytes)
{
	struct rw_semaphore *lock = &page.region->domain->replacements.lock;
	struct page *frame;
	bool sound;

	down_read(lock);
	frame = zebram_replace_lookup(page);
	sound = !PageHWPoison(frame);
	if (sound)
		memset(page_address(frame) + offset, 0, bytes);
	up_read(lock);
	return sound;
}

/*
 * QEMU discards the pages that have failed when its guest resets, and so gets new ones. If none
 * can be had, the page stays poisoned. An error here would end the whole VM instead.
 */
static void renew(struct zpage page)
{
	struct rw_semaphore *lock = &page.region->domain->replacements.lock;

	down_write(lock);
	if (PageHWPoison(zebram_replace_lookup(page)))
		zebram_replace(page, false);
	up_write(lock);
}

static int zero_range(const struct zregion *region, loff_t start, loff_t end)
{
	while (start < end) {
		size_t bytes = min_t(loff_t, end - start, PAGE_SIZE - offset_in_page(start));
		struct zpage page = { region, PHYS_PFN(start) };

		if (fatal_signal_pending(current))
			return -EINTR;
		if (!zero_part(page, offset_in_page(start), bytes) && bytes == PAGE_SIZE)
			renew(page);
		start += bytes;
		cond_resched();
	}
	return 0;
}

/* The balloon punches holes. They read as zeros, but the frames stay where they are. */
static long zebram_fallocate(struct file *file, int mode, loff_t offset, loff_t length)
{
	const struct zregion *region = region_of(file);

	if (!mode)
		return offset + length <= region->info.file_bytes ? 0 : -ENOSPC;
	if (mode != (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE))
		return -EOPNOTSUPP;
	return zero_range(region, offset,
			  min_t(loff_t, offset + length, PFN_PHYS(region->nr_pages)));
}

static long zebram_file_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	const struct zcover *cover = &region_of(file)->domain->cover;

	if (command != ZEBRAM_FILE_GET_COVER_FLAGS)
		return -ENOTTY;
	if (!zebram_cover_is_set(cover))
		return -ENODATA;
	return cover->flags;
}

static int zebram_open(struct inode *inode, struct file *file)
{
	const struct zregion *region = inode->i_private;

	if (wait_for_completion_killable(&region->domain->zeroed))
		return -EINTR;
	if (!zebram_domain_use(region->domain))
		return -ENODEV;
	file->f_mapping = region->inode->i_mapping;
	return 0;
}

static int zebram_release(struct inode *inode, struct file *file)
{
	zebram_domain_unuse(region_of(file)->domain);
	return 0;
}

const struct file_operations zebram_file_operations = {
	.owner = THIS_MODULE,
	.open = zebram_open,
	.release = zebram_release,
	.mmap = zebram_mmap,
	.get_unmapped_area = thp_get_unmapped_area,
	.fallocate = zebram_fallocate,
	.unlocked_ioctl = zebram_file_ioctl,
	.llseek = generic_file_llseek,
	.fsync = noop_fsync,
};

/* libvirt changes the owner. Nobody changes the size. */
static int zebram_setattr(struct mnt_idmap *idmap, struct dentry *dentry, struct iattr *attr)
{
	if ((attr->ia_valid & ATTR_SIZE) && attr->ia_size != i_size_read(d_inode(dentry)))
		return -EPERM;
	return simple_setattr(idmap, dentry, attr);
}

const struct inode_operations zebram_file_inode_operations = {
	.setattr = zebram_setattr,
};
