// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel recovers from a memory error only in pages that are on its LRU lists. It takes ours
 * for its own memory, leaves them mapped, and kills the process that touches them. A file system
 * cannot ask to be told instead, so we use ftrace to take over the two functions that handle
 * errors, for frames of the pool alone.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "domain.h"
#include "entry.h"
#include "failure.h"
#include "pool.h"

/* Where @mm has mapped @page, or 0. */
static unsigned long address_in(struct mm_struct *mm, struct zpage page)
{
	VMA_ITERATOR(areas, mm, 0);
	struct vm_area_struct *vma;
	unsigned long address = 0;

	mmap_read_lock(mm);
	for_each_vma(areas, vma)
	{
		if (vma->vm_file && vma->vm_file->f_mapping == page.region->inode->i_mapping &&
		    page.index - vma->vm_pgoff < vma_pages(vma)) {
			address = vma->vm_start + PFN_PHYS(page.index - vma->vm_pgoff);
			break;
		}
	}
	mmap_read_unlock(mm);
	return address;
}

/* QEMU turns this signal into a machine check in its guest. Returns whether it was sent. */
static bool tell(struct task_struct *task, int code, struct zpage page)
{
	struct mm_struct *mm = get_task_mm(task);
	unsigned long address;

	if (!mm)
		return false;
	address = address_in(mm, page);
	mmput(mm);
	return address && !send_sig_mceerr(code, (void __user *)address, PAGE_SHIFT, task);
}

/*
 * A thread that has consumed the error is told at once. Otherwise the holder is, if it has asked
 * for early warnings as QEMU does. Everybody else finds out by touching the page.
 */
static void announce(struct zpage page, int flags)
{
	struct task_struct *holder;

	if ((flags & MF_ACTION_REQUIRED) && tell(current, BUS_MCEERR_AR, page))
		return;
	holder = zebram_cover_holder(&page.region->domain->cover);
	if (!holder)
		return;
	if (holder->flags & PF_MCE_EARLY)
		tell(holder, BUS_MCEERR_AO, page);
	put_task_struct(holder);
}

/* The contents are lost, so the page stays poisoned until its process discards it. */
static int lose_frame(const struct zspan *span, unsigned long pfn, int flags)
{
	struct zdomain *domain = span->region->domain;
	struct zpage page;

	down_write(&domain->replacements.lock);
	page = zebram_replace_page_of(span, pfn);
	/* Padding has no contents to lose. */
	if (page.region && page.region == domain->spare && !zebram_replace(page, false))
		page.region = NULL;
	if (page.region)
		zebram_replace_unmap(page);
	up_write(&domain->replacements.lock);

	if (page.region)
		announce(page, flags);
	return 0;
}

/* The contents are still good, so they move, and the guest notices nothing. */
static int vacate_frame(const struct zspan *span, unsigned long pfn)
{
	struct zdomain *domain = span->region->domain;
	struct zpage page;
	int err = 0;

	down_write(&domain->replacements.lock);
	page = zebram_replace_page_of(span, pfn);
	/* A copy of a frame that has failed already would pass off its damage as data. */
	if (page.region && !PageHWPoison(pfn_to_page(pfn)))
		err = zebram_replace(page, true);
	if (!err)
		zebram_pool_mark_failed(pfn);
	up_write(&domain->replacements.lock);
	return err;
}

/* KVM cannot give up a table page, as it cannot for any other VM. */
static bool is_kvms(const struct zspan *span, unsigned long pfn)
{
	return (span->region->info.flags & ZEBRAM_REGION_TABLES) &&
	       page_ref_count(pfn_to_page(pfn)) > 1;
}

/* Returns -ENXIO if the frame has left the pool since the call was diverted. */
static int handle(unsigned long pfn, int flags, bool lost)
{
	const struct zspan *span;
	struct zdomain *domain;
	int err;

	mutex_lock(&zebram_lock);
	if (!zebram_pool_contains(pfn, pfn)) {
		mutex_unlock(&zebram_lock);
		return -ENXIO;
	}
	if (flags & MF_COUNT_INCREASED)
		put_page(pfn_to_page(pfn));
	span = zebram_domain_first_span(pfn, pfn);
	domain = span ? span->region->domain : NULL;
	/* A domain without users is being reaped, and nothing maps its frames. */
	if (domain && !refcount_inc_not_zero(&domain->users))
		domain = NULL;
	if (lost || !domain)
		zebram_pool_mark_failed(pfn);
	mutex_unlock(&zebram_lock);
	if (!domain)
		return 0;

	wait_for_completion(&domain->zeroed);
	if (is_kvms(span, pfn))
		err = -EBUSY;
	else if (lost)
		err = lose_frame(span, pfn, flags);
	else
		err = vacate_frame(span, pfn);
	zebram_domain_unuse(domain);
	return err;
}

static int our_memory_failure(unsigned long pfn, int flags)
{
	int err = handle(pfn, flags, true);

	if (err == -ENXIO)
		err = memory_failure(pfn, flags);
	module_put(THIS_MODULE);
	return err;
}

static int our_soft_offline_page(unsigned long pfn, int flags)
{
	int err = handle(pfn, flags, false);

	if (err == -ENXIO && (flags & MF_COUNT_INCREASED))
		put_page(pfn_to_page(pfn));
	module_put(THIS_MODULE);
	return err;
}

/* The type of @ours is the kernel's, so a change in either prototype stops the build. */
static struct diversion {
	const char *function;
	typeof(memory_failure) *ours;
	struct ftrace_ops ops;
} diversions[] = {
	{ "memory_failure", our_memory_failure },
	{ "soft_offline_page", our_soft_offline_page },
};

static_assert(__same_type(memory_failure, soft_offline_page));

/*
 * Our function may sleep, so it runs with a reference to the module. Unregistering waits for the
 * few instructions that follow its module_put().
 */
static void notrace divert(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			   struct ftrace_regs *ftrace_regs)
{
	const struct diversion *diversion = container_of(ops, struct diversion, ops);
	struct pt_regs *regs = ftrace_get_regs(ftrace_regs);

	if (zebram_pool_has_frame(regs_get_kernel_argument(regs, 0)) && try_module_get(THIS_MODULE))
		instruction_pointer_set(regs, (unsigned long)diversion->ours);
}

static int attach(struct diversion *diversion)
{
	int err = zebram_entry_attach(&diversion->ops, diversion->function, divert,
				      FTRACE_OPS_FL_IPMODIFY);

	if (err)
		pr_err("cannot take over %s (error %d), so failing memory cannot be handled\n",
		       diversion->function, err);
	return err;
}

static void detach_first(size_t count)
{
	while (count--)
		zebram_entry_detach(&diversions[count].ops);
}

int __init zebram_failure_init(void)
{
	/* Such a kernel recovers from no memory error, in any VM. */
	if (!IS_ENABLED(CONFIG_MEMORY_FAILURE))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(diversions); i++) {
		int err = attach(&diversions[i]);

		if (err) {
			detach_first(i);
			return err;
		}
	}
	return 0;
}

void zebram_failure_exit(void)
{
	if (IS_ENABLED(CONFIG_MEMORY_FAILURE))
		detach_first(ARRAY_SIZE(diversions));
}
