// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * KVM has no interface for choosing its table pages, so we use ftrace to act at the
 * entry of three of its functions, one for each way in which it allocates them. Nothing
 * changes for a process that holds no domain. KVM allocates tables only in its ioctls,
 * so the caller is the VM's process.
 *
 * Ftrace knows functions by name alone, and only the first has a prototype that modules can see.
 * The second hook therefore reads no argument, and the third checks the one that it reads.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ftrace.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "compat-kvm.h"
#include "cover.h"
#include "entry.h"
#include "hooks.h"

/* KVM's own name for this is private to it. */
#define FOUR_LEVELS 4

struct hook {
	const char *function;
	void (*act)(struct ztables *tables, struct pt_regs *regs);
	unsigned long flags; /* for ftrace, besides those of every hook */
	struct ftrace_ops ops;
};

/*
 * The function that we interrupt cannot fail, and will finish with a page of KVM's own.
 * No CPU will walk that page: a vCPU does not enter its guest with a signal pending,
 * and the kick returns only when every CPU has left the guest that it was running.
 */
static void stop_vm(void)
{
	send_sig(SIGKILL, current, 1);
	kick_all_cpus_sync();
}

static void stop_over_quota(const struct ztables *tables)
{
	if (!fatal_signal_pending(current))
		pr_err("domain %s has used its quota of %u table pages; stopping %s[%d]\n",
		       tables->owner, tables->quota, current->comm, task_tgid_nr(current));
	stop_vm();
}

static_assert(__same_type(kvm_mmu_memory_cache_alloc, void *(struct kvm_mmu_memory_cache *)));

/*
 * Nearly all tables come from a cache that KVM has filled beforehand. We exchange the
 * page that it is about to take. The copy keeps what KVM has put in an empty table.
 */
static void exchange_page(struct ztables *tables, struct pt_regs *regs)
{
	struct kvm_mmu_memory_cache *cache = (void *)regs_get_kernel_argument(regs, 0);
	void **top;
	void *page;

	if (cache->kmem_cache)
		return;
	page = NULL;
	if (cache->nobjs)
		page = zebram_tables_take(tables);
	if (!page) {
		stop_over_quota(tables);
		return;
	}
	top = &cache->objects[cache->nobjs - 1];
	copy_page(page, *top);
	free_page((unsigned long)*top);
	*top = page;
}

static long split_nothing(void)
{
	return 0;
}

/*
 * When a migration starts, KVM splits huge pages ahead of time, with tables straight
 * from the page allocator. We skip that function. KVM then splits each page when
 * the guest first writes to it, as it does with eager_page_split=N.
 */
static void skip_eager_split(struct ztables *tables, struct pt_regs *regs)
{
	instruction_pointer_set(regs, (unsigned long)split_nothing);
}

/* @vcpu may point anywhere. */
static bool is_callers_vcpu(const struct kvm_vcpu *vcpu)
{
	struct mm_struct *mm;
	struct kvm *kvm;

	if (get_kernel_nofault(kvm, &vcpu->kvm) || get_kernel_nofault(mm, &kvm->mm))
		return false;
	return mm == current->mm;
}

/*
 * A guest that is itself a 32-bit hypervisor makes KVM put up to three tables on top of
 * the guest's own. mmu_alloc_special_roots() allocates them unless they exist already.
 */
static void supply_special_roots(struct ztables *tables, struct pt_regs *regs)
{
	struct kvm_vcpu *vcpu = (void *)regs_get_kernel_argument(regs, 0);
	struct kvm_mmu *mmu;
	u64 *roots[3];

	if (!is_callers_vcpu(vcpu)) {
		pr_err_ratelimited(
			"kvm_mmu_load() has changed its arguments, so the table pages of domain %s cannot be protected; stopping it\n",
			tables->owner);
		stop_vm();
		return;
	}
	mmu = vcpu->arch.mmu;
	if (mmu->root_role.direct || mmu->pae_root)
		return;
	if (guest_levels(mmu) >= FOUR_LEVELS || mmu->root_role.level < FOUR_LEVELS)
		return;
	for (int i = 0; i < ARRAY_SIZE(roots); i++) {
		roots[i] = zebram_tables_take(tables);
		if (!roots[i]) {
			while (i--)
				free_page((unsigned long)roots[i]);
			stop_over_quota(tables);
			return;
		}
		clear_page(roots[i]);
	}
	mmu->pae_root = roots[0];
	mmu->pml4_root = roots[1];
	mmu->pml5_root = roots[2];
}

static struct hook hooks[] = {
	{ "kvm_mmu_memory_cache_alloc", exchange_page },
	{ "kvm_tdp_mmu_try_split_huge_pages", skip_eager_split, FTRACE_OPS_FL_IPMODIFY },
	{ "kvm_mmu_load", supply_special_roots },
};

/* Ftrace drops its hooks when their module is unloaded. This reference keeps kvm.ko loaded. */
static void (*const keep_kvm_loaded)(struct kvm *) __used = kvm_get_kvm;

static void notrace dispatch(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			     struct ftrace_regs *regs)
{
	const struct hook *hook = container_of(ops, struct hook, ops);
	struct ztables *tables;

	rcu_read_lock();
	tables = zebram_cover_tables();
	if (tables)
		hook->act(tables, ftrace_get_regs(regs));
	rcu_read_unlock();
}

static int attach(struct hook *hook)
{
	int err = zebram_entry_attach(&hook->ops, hook->function, dispatch, hook->flags);

	if (err)
		pr_err("cannot hook %s (error %d), so KVM's table pages cannot be protected\n",
		       hook->function, err);
	return err;
}

static void detach_first(size_t count)
{
	while (count--)
		zebram_entry_detach(&hooks[count].ops);
}

int __init zebram_hooks_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		int err = attach(&hooks[i]);

		if (err) {
			detach_first(i);
			return err;
		}
	}
	return 0;
}

void zebram_hooks_exit(void)
{
	detach_first(ARRAY_SIZE(hooks));
}
