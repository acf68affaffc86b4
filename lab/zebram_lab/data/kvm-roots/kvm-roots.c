// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For the lab's hosts only. It shows what KVM has given the VM of process "pid", and asks nothing
 * of ZebRAM or QEMU. The parameter "roots" lists the physical addresses of the nested page tables
 * that its vCPUs use or have cached. "slots" lists its memslots, KVM's private ones included, each
 * as ADDRESS_SPACE ID GUEST_ADDRESS BYTES PROCESS_ADDRESS.
 */
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/kvm_host.h>
#include <linux/module.h>
#include <linux/sched/task.h>

static int pid;
module_param(pid, int, 0600);

struct listing {
	char *text;
	int length;
};

static __printf(2, 3) void add_line(struct listing *listing, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	listing->length += vscnprintf(listing->text + listing->length, PAGE_SIZE - listing->length,
				      format, arguments);
	va_end(arguments);
}

/* A listing that was cut short would hide memory from a test, so it is an error. */
static int finish(const struct listing *listing)
{
	if (listing->length == PAGE_SIZE - 1)
		return -EFBIG;
	return listing->length;
}

/* @visit runs under spinlocks, and must not sleep. */
static int visit_files(int (*visit)(const void *, struct file *, unsigned int), void *context)
{
	struct pid *id = find_get_pid(pid);
	struct task_struct *task = get_pid_task(id, PIDTYPE_PID);

	put_pid(id);
	if (!task)
		return -ESRCH;
	task_lock(task);
	iterate_fd(task->files, 0, visit, context);
	task_unlock(task);
	put_task_struct(task);
	return 0;
}

static void add_root(struct listing *listing, hpa_t root)
{
	if (VALID_PAGE(root))
		add_line(listing, "%llu\n", root);
}

static int add_vcpu(const void *listing, struct file *file, unsigned int fd)
{
	const struct kvm_vcpu *vcpu = file->private_data;

	if (!str_has_prefix(file->f_path.dentry->d_name.name, "kvm-vcpu:"))
		return 0;
	add_root((struct listing *)listing, vcpu->arch.mmu->root.hpa);
	for (int i = 0; i < KVM_MMU_NUM_PREV_ROOTS; i++)
		add_root((struct listing *)listing, vcpu->arch.mmu->prev_roots[i].hpa);
	return 0;
}

static int list_roots(char *text, const struct kernel_param *parameter)
{
	struct listing listing = { .text = text };
	int err = visit_files(add_vcpu, &listing);

	if (err)
		return err;
	return finish(&listing);
}

static int hold_vm(const void *found, struct file *file, unsigned int fd)
{
	if (strcmp(file->f_path.dentry->d_name.name, "kvm-vm"))
		return 0;
	*(struct file **)found = get_file(file);
	return 1;
}

static void add_slots(struct listing *listing, struct kvm *kvm, int space)
{
	struct kvm_memslots *slots = __kvm_memslots(kvm, space);
	struct kvm_memory_slot *slot;
	int bucket;

	/* The second address space, for SMM, is not set up for every kind of VM. */
	if (!slots)
		return;
	kvm_for_each_memslot(slot, bucket, slots) add_line(
		listing, "%d %d %llu %lu %lu\n", space, slot->id, gfn_to_gpa(slot->base_gfn),
		slot->npages << PAGE_SHIFT, slot->userspace_addr);
}

static int list_slots(char *text, const struct kernel_param *parameter)
{
	struct listing listing = { .text = text };
	struct file *file = NULL;
	struct kvm *kvm;
	int err = visit_files(hold_vm, &file);

	if (err)
		return err;
	if (!file)
		return -ENODEV;
	kvm = file->private_data;
	mutex_lock(&kvm->slots_lock);
	for (int space = 0; space < ARRAY_SIZE(kvm->memslots); space++)
		add_slots(&listing, kvm, space);
	mutex_unlock(&kvm->slots_lock);
	fput(file);
	return finish(&listing);
}

static int refuse(const char *text, const struct kernel_param *parameter)
{
	return -EPERM;
}

static const struct kernel_param_ops roots_operations = { .get = list_roots, .set = refuse };
module_param_cb(roots, &roots_operations, NULL, 0400);

static const struct kernel_param_ops slots_operations = { .get = list_slots, .set = refuse };
module_param_cb(slots, &slots_operations, NULL, 0400);

MODULE_DESCRIPTION("Shows KVM's memslots and the roots of its nested page tables, for the lab");
MODULE_LICENSE("GPL");
