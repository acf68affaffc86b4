// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A module has no room in task_struct, so the flags are a set of tasks, which tracepoints
 * keep up to date. Each flag holds the module: unloading never takes protection away, and
 * finds every register as it was.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "compat.h"
#include "core.h"
#include "task.h"

struct flag {
	struct hlist_node node;
	struct task_struct *task; /* no reference: the flag goes when the task exits */
	struct rcu_head rcu;
};

/* Readers need only RCU, which disabled preemption gives them. */
static DEFINE_READ_MOSTLY_HASHTABLE(flags, 10);
static DEFINE_SPINLOCK(flags_lock);

static struct flag *flag_find(const struct task_struct *task)
{
	struct flag *flag;

	hash_for_each_possible_rcu(flags, flag, node, (unsigned long)task, !preemptible())
		if (flag->task == task)
			return flag;
	return NULL;
}

static int flag_add(struct task_struct *task)
{
	struct flag *flag;

	lockdep_assert_held(&flags_lock);
	/* PF_EXITING is set before on_exit() takes the lock, so no flag outlives its task. */
	if (flag_find(task) || READ_ONCE(task->flags) & PF_EXITING)
		return 0;
	flag = kmalloc(sizeof(*flag), GFP_ATOMIC);
	if (!flag)
		return -ENOMEM;
	/* An open file in /proc does not hold the module, which may be on its way out. */
	if (!try_module_get(THIS_MODULE)) {
		kfree(flag);
		return -ENODEV;
	}
	flag->task = task;
	hash_add_rcu(flags, &flag->node, (unsigned long)task);
	return 0;
}

/* Makes this CPU follow a change to the flag of the task that it is running. */
static void apply_here(void *unused)
{
	unsigned long irq;

	local_irq_save(irq);
	prefetch_core_need_off(flag_find(current));
	local_irq_restore(irq);
}

int prefetch_task_set(void)
{
	int err;

	spin_lock(&flags_lock);
	err = flag_add(current);
	spin_unlock(&flags_lock);
	apply_here(NULL);
	return err;
}

static int flag_add_threads(struct task_struct *process)
{
	struct task_struct *thread;
	int err = 0;

	if (!process || process->flags & PF_KTHREAD)
		return -ESRCH;
	/*
	 * A thread that is too new for this walk has yet to pass on_new_task(). That waits for
	 * the lock, and so sees the flag of the parent.
	 */
	spin_lock(&flags_lock);
	for_each_thread(process, thread) {
		if (!err)
			err = flag_add(thread);
	}
	spin_unlock(&flags_lock);
	return err;
}

int prefetch_task_set_process(pid_t id)
{
	int err;

	rcu_read_lock();
	err = flag_add_threads(pid_task(find_vpid(id), PIDTYPE_PID));
	rcu_read_unlock();
	on_each_cpu(apply_here, NULL, true);
	return err;
}

void prefetch_task_clear(void)
{
	struct flag *flag;

	spin_lock(&flags_lock);
	flag = flag_find(current);
	if (flag)
		hash_del_rcu(&flag->node);
	spin_unlock(&flags_lock);
	if (!flag)
		return;
	apply_here(NULL);
	kfree_rcu(flag, rcu);
	/* Unloading waits for our caller, be it a probe or an operation on a file in /proc. */
	module_put(THIS_MODULE);
}

bool prefetch_task_query(void)
{
	bool flagged;

	preempt_disable();
	flagged = flag_find(current);
	preempt_enable();
	return flagged;
}

int prefetch_task_list(struct seq_file *seq, void *unused)
{
	struct flag *flag;
	unsigned int bucket;

	spin_lock(&flags_lock);
	hash_for_each(flags, bucket, flag, node) {
		pid_t id = task_pid_vnr(flag->task);

		if (id)
			seq_printf(seq, "%d\n", id);
	}
	spin_unlock(&flags_lock);
	return 0;
}

static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	prefetch_core_need_off(flag_find(next));
}

/* Unlike sched_process_fork, this also sees the workers of io_uring and vhost. */
static void on_new_task(void *unused, struct task_struct *child, clone_flags_t clone_flags)
{
	int err = 0;

	spin_lock(&flags_lock);
	if (flag_find(current))
		err = flag_add(child);
	spin_unlock(&flags_lock);
	if (!err)
		return;
	/* It is too late for the fork to fail, but the child has not run yet. */
	pr_err_ratelimited("no memory to flag a child of %s; killing it\n", current->comm);
	send_sig(SIGKILL, child, 1);
}

static void on_exit(void *unused, EXIT_ARGUMENTS)
{
	prefetch_task_clear();
}

static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint; /* once attached */
} probes[] = {
	{ "sched_switch", on_switch },
	{ "task_newtask", on_new_task },
	{ "sched_process_exit", on_exit },
};

/* These tracepoints are not exported, and can be found only by name. */
static void attach_if_named(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name) &&
	    !tracepoint_probe_register(tracepoint, probe->function, NULL))
		probe->tracepoint = tracepoint;
}

int prefetch_task_init(void)
{
	/* Registering takes any function, so these stop the build if the arguments have changed. */
	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_task_newtask(on_new_task);
	check_trace_callback_type_sched_process_exit(on_exit);

	for (struct probe *probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		for_each_kernel_tracepoint(attach_if_named, probe);
		if (!probe->tracepoint) {
			pr_err("cannot attach to the tracepoint %s\n", probe->name);
			prefetch_task_exit();
			return -ENODEV;
		}
	}
	return 0;
}

void prefetch_task_exit(void)
{
	for (struct probe *probe = probes; probe < probes + ARRAY_SIZE(probes); probe++)
		if (probe->tracepoint)
			tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
	tracepoint_synchronize_unregister();
}
