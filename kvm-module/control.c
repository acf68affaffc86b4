// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/capability.h>
#include <linux/compat.h>
#include <linux/ctype.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "control.h"
#include "domain.h"
#include "pool.h"
#include "tripwire.h"

static bool name_valid(const char name[ZEBRAM_NAME_SIZE])
{
	size_t length = strnlen(name, ZEBRAM_NAME_SIZE);

	if (length == ZEBRAM_NAME_SIZE || !isalnum(name[0]))
		return false;
	for (size_t i = 0; i < length; i++)
		if (!isascii(name[i]) || !(isalnum(name[i]) || strchr("_.-", name[i])))
			return false;
	return true;
}

static bool node_valid(int node)
{
	return node == ZEBRAM_ANY_NODE || (node >= 0 && node < MAX_NUMNODES && node_online(node));
}

static bool claim_valid(const struct zebram_claim *claim)
{
	return PAGE_ALIGNED(claim->start | claim->end | claim->bytes) &&
	       claim->start < claim->end && is_power_of_2(claim->block) &&
	       claim->block >= ZEBRAM_MIN_BLOCK && claim->block <= ZEBRAM_MAX_BLOCK &&
	       node_valid(claim->node) && !claim->reserved;
}

static int pool_claim(struct zebram_claim __user *arg)
{
	struct zebram_claim claim;
	int err;

	if (copy_from_user(&claim, arg, sizeof(claim)))
		return -EFAULT;
	if (!claim_valid(&claim))
		return -EINVAL;
	err = zebram_pool_claim(&claim);
	if (err)
		return err;
	return put_user(claim.claimed, &arg->claimed);
}

static int pool_release(void)
{
	if (zebram_domain_next(0))
		return -EBUSY;
	zebram_pool_release();
	return 0;
}

static bool extent_valid(const struct zebram_extent *extent)
{
	return extent->bytes && PAGE_ALIGNED(extent->start | extent->bytes) &&
	       extent->bytes <= U64_MAX - extent->start;
}

static int pool_shrink(const struct zebram_extent __user *arg)
{
	struct zebram_extent extent;
	unsigned long first, last;

	if (copy_from_user(&extent, arg, sizeof(extent)))
		return -EFAULT;
	if (!extent_valid(&extent))
		return -EINVAL;
	first = PHYS_PFN(extent.start);
	last = PHYS_PFN(extent.start + extent.bytes) - 1;
	if (!zebram_pool_contains(first, last))
		return -ERANGE;
	if (zebram_domain_first_span(first, last))
		return -EBUSY;
	zebram_pool_shrink(first, last);
	return 0;
}

static int pool_list(struct zebram_pool_list __user *arg)
{
	struct zebram_pool_list list;
	int err;

	if (copy_from_user(&list, arg, sizeof(list)))
		return -EFAULT;
	if (list.reserved)
		return -EINVAL;
	err = zebram_pool_list(u64_to_user_ptr(list.extents), &list.nr_extents);
	if (err == -EFAULT)
		return err;
	if (put_user(list.nr_extents, &arg->nr_extents))
		return -EFAULT;
	return err;
}

static bool scan_valid(const struct zebram_scan *scan)
{
	struct zebram_extent range = { .start = scan->start, .bytes = scan->bytes };

	return extent_valid(&range) && scan->bytes <= ZEBRAM_MAX_SCAN_BYTES &&
	       scan->nr_flips >= PAGE_SIZE / sizeof(u64) && !scan->reserved;
}

static int pool_scan(struct zebram_scan __user *arg)
{
	struct zebram_scan scan;
	int err;

	if (copy_from_user(&scan, arg, sizeof(scan)))
		return -EFAULT;
	if (!scan_valid(&scan))
		return -EINVAL;
	err = zebram_tripwire_scan(&scan);
	if (err)
		return err;
	return copy_to_user(arg, &scan, sizeof(scan)) ? -EFAULT : 0;
}

static bool region_flags_valid(const struct zebram_region *info)
{
	if (info->file_bytes)
		return !(info->flags &
			 ~(ZEBRAM_REGION_HUGE | ZEBRAM_REGION_AUX | ZEBRAM_REGION_GUEST));
	if (info->flags == ZEBRAM_REGION_TABLES)
		return info->kind == ZEBRAM_KIND_SAFE;
	return !info->flags;
}

static bool region_valid(const struct zebram_region *info)
{
	u64 unit = info->flags & ZEBRAM_REGION_HUGE ? ZEBRAM_HUGE_BYTES : PAGE_SIZE;

	if (!name_valid(info->name) || !strcmp(info->name, ZEBRAM_MANIFEST_FILE))
		return false;
	if (!IS_ALIGNED(info->file_bytes, unit) || info->file_bytes > ZEBRAM_MAX_FILE_BYTES)
		return false;
	return info->kind <= ZEBRAM_KIND_GUARD && region_flags_valid(info) && !info->reserved;
}

static int read_regions(struct zdomain *domain, const struct zebram_region __user *from)
{
	for (u32 i = 0; i < domain->nr_regions; i++) {
		struct zebram_region *info = &domain->regions[i].info;

		if (copy_from_user(info, from + i, sizeof(*info)))
			return -EFAULT;
		if (!region_valid(info))
			return -EINVAL;
		for (u32 earlier = 0; earlier < i; earlier++)
			if (!strcmp(domain->regions[earlier].info.name, info->name))
				return -EINVAL;
	}
	return 0;
}

static int read_extents(struct zdomain *domain, const struct zebram_extent __user *from)
{
	for (u32 i = 0; i < domain->nr_spans; i++) {
		struct zebram_extent extent;

		if (copy_from_user(&extent, from + i, sizeof(extent)))
			return -EFAULT;
		if (!extent_valid(&extent))
			return -EINVAL;
		domain->spans[i].frames.start = PHYS_PFN(extent.start);
		domain->spans[i].frames.last = PHYS_PFN(extent.start + extent.bytes) - 1;
		cond_resched();
	}
	return 0;
}

static int domain_create(const struct zebram_domain *info)
{
	struct zdomain *domain;
	int err;

	if (info->id || info->flags || info->open_files || !info->nr_regions || !info->nr_extents ||
	    !name_valid(info->name) || !memchr(info->label, 0, sizeof(info->label)))
		return -EINVAL;
	if (info->nr_regions > ZEBRAM_MAX_REGIONS || info->nr_extents > ZEBRAM_MAX_EXTENTS)
		return -E2BIG;
	domain = zebram_domain_alloc(info->nr_regions, info->nr_extents);
	if (!domain)
		return -ENOMEM;
	strscpy(domain->name, info->name, sizeof(domain->name));
	strscpy(domain->label, info->label, sizeof(domain->label));

	err = read_regions(domain, u64_to_user_ptr(info->regions));
	if (!err)
		err = read_extents(domain, u64_to_user_ptr(info->extents));
	if (!err)
		err = zebram_domain_create(domain);
	zebram_domain_put(domain);
	return err;
}

static int write_arrays(const struct zdomain *domain, struct zebram_region __user *regions,
			struct zebram_extent __user *extents)
{
	for (u32 i = 0; i < domain->nr_regions; i++)
		if (copy_to_user(regions + i, &domain->regions[i].info, sizeof(*regions)))
			return -EFAULT;
	for (u32 i = 0; i < domain->nr_spans; i++) {
		const struct interval_tree_node *frames = &domain->spans[i].frames;
		struct zebram_extent extent = {
			.start = PFN_PHYS(frames->start),
			.bytes = PFN_PHYS(frames->last - frames->start + 1),
		};

		if (copy_to_user(extents + i, &extent, sizeof(extent)))
			return -EFAULT;
		cond_resched();
	}
	return 0;
}

static int domain_get(struct zebram_domain *info, struct zebram_domain __user *arg)
{
	struct zdomain *domain = zebram_domain_next(info->id);
	bool fits;

	if (!domain)
		return -ENOENT;
	fits = info->nr_regions >= domain->nr_regions && info->nr_extents >= domain->nr_spans;
	info->id = domain->id;
	info->nr_regions = domain->nr_regions;
	info->nr_extents = domain->nr_spans;
	info->flags = domain->dying ? ZEBRAM_DOMAIN_DYING : 0;
	if (!completion_done(&domain->zeroed) || READ_ONCE(domain->reaping))
		info->flags |= ZEBRAM_DOMAIN_FILLING;
	info->open_files = refcount_read(&domain->users) - !domain->dying;
	memcpy(info->name, domain->name, sizeof(info->name));
	memcpy(info->label, domain->label, sizeof(info->label));
	if (copy_to_user(arg, info, sizeof(*info)))
		return -EFAULT;
	if (!fits)
		return -ENOSPC;
	return write_arrays(domain, u64_to_user_ptr(info->regions), u64_to_user_ptr(info->extents));
}

static int domain_destroy(const struct zebram_name __user *arg)
{
	struct zebram_name name;

	if (copy_from_user(&name, arg, sizeof(name)))
		return -EFAULT;
	return name_valid(name.name) ? zebram_domain_destroy(name.name) : -EINVAL;
}

static struct zdomain *domain_by_id(u64 id)
{
	struct zdomain *domain = zebram_domain_next(id);

	if (!domain || domain->id != id)
		return NULL;
	return domain;
}

static int cover_set(const struct zebram_cover *request)
{
	struct zdomain *domain = domain_by_id(request->id);
	struct zdomain *store = domain_by_id(request->store);

	if (request->table_pages || request->holder ||
	    (request->flags & ~ZEBRAM_COVER_ALLOW_UNCOVERED) ||
	    !memchr(request->manifest, 0, sizeof(request->manifest)))
		return -EINVAL;
	if (!domain || domain->dying)
		return -ENOENT;
	if (!store)
		return -ESTALE;
	return zebram_cover_set(domain, store, request);
}

static int cover_get(struct zebram_cover *answer, struct zebram_cover __user *arg)
{
	struct zdomain *domain = domain_by_id(answer->id);

	if (!domain)
		return -ENOENT;
	memset_after(answer, 0, id);
	zebram_cover_describe(domain, answer);
	if (copy_to_user(arg, answer, sizeof(*answer)))
		return -EFAULT;
	return 0;
}

static int locked_ioctl(unsigned int command, void __user *arg, void *copy)
{
	switch (command) {
	case ZEBRAM_POOL_CLAIM:
		return pool_claim(arg);
	case ZEBRAM_POOL_RELEASE:
		return pool_release();
	case ZEBRAM_POOL_SHRINK:
		return pool_shrink(arg);
	case ZEBRAM_POOL_LIST:
		return pool_list(arg);
	case ZEBRAM_POOL_SCAN:
		return pool_scan(arg);
	case ZEBRAM_DOMAIN_GET:
		return domain_get(copy, arg);
	case ZEBRAM_COVER_SET:
		return cover_set(copy);
	case ZEBRAM_COVER_GET:
		return cover_get(copy, arg);
	default:
		return -ENOTTY;
	}
}

static int dispatch(unsigned int command, void __user *arg, void *copy)
{
	int err;

	switch (command) {
	case ZEBRAM_GET_ABI:
		return ZEBRAM_ABI;
	case ZEBRAM_DOMAIN_CREATE:
		return domain_create(copy);
	case ZEBRAM_DOMAIN_DESTROY:
		return domain_destroy(arg);
	}
	if (mutex_lock_killable(&zebram_lock))
		return -EINTR;
	err = locked_ioctl(command, arg, copy);
	mutex_unlock(&zebram_lock);
	return err;
}

/* Arguments that are too large for the stack are copied to the heap. For others this is NULL. */
static void *copy_large_argument(unsigned int command, const void __user *arg)
{
	switch (command) {
	case ZEBRAM_DOMAIN_CREATE:
	case ZEBRAM_DOMAIN_GET:
	case ZEBRAM_COVER_SET:
	case ZEBRAM_COVER_GET:
		return memdup_user(arg, _IOC_SIZE(command));
	default:
		return NULL;
	}
}

static long control_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *arg = (void __user *)address;
	void *copy;
	int err;

	/* Checked again, because a descriptor can be inherited or passed on. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	copy = copy_large_argument(command, arg);
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	err = dispatch(command, arg, copy);
	kfree(copy);
	return err;
}

static int control_open(struct inode *inode, struct file *file)
{
	return capable(CAP_SYS_ADMIN) ? nonseekable_open(inode, file) : -EPERM;
}

static const struct file_operations control_operations = {
	.owner = THIS_MODULE,
	.open = control_open,
	.unlocked_ioctl = control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

struct miscdevice zebram_control = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "zebram",
	.fops = &control_operations,
	.mode = 0600,
};
