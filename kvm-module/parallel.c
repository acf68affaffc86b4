// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/sizes.h>
#include <linux/workqueue.h>

#include "parallel.h"

/* More writers than this gain little, and would take the running VMs' CPUs. */
#define MAX_WORKERS 8
#define PIECE_PAGES PHYS_PFN(SZ_32M)

struct task {
	zebram_piece_job *job;
	const struct zspan *end;
	spinlock_t lock;	  /* protects the two fields below */
	const struct zspan *span; /* where the next piece begins */
	unsigned long done;	  /* frames of that span that are handed out */
};

struct helper {
	struct work_struct work;
	struct task *task;
};

static struct workqueue_struct *helpers_queue;

static const struct zspan *take_piece(struct task *task, unsigned long *first, unsigned long *last)
{
	const struct zspan *span = NULL;

	spin_lock(&task->lock);
	if (task->span < task->end) {
		span = task->span;
		*first = span->frames.start + task->done;
		*last = min(*first | (PIECE_PAGES - 1), span->frames.last);
		task->done += *last - *first + 1;
		if (*last == span->frames.last) {
			task->span++;
			task->done = 0;
		}
	}
	spin_unlock(&task->lock);
	return span;
}

static void work_on(struct task *task)
{
	unsigned long first, last;
	const struct zspan *span;

	while ((span = take_piece(task, &first, &last))) {
		task->job(span, first, last);
		cond_resched();
	}
}

static void help(struct work_struct *work)
{
	work_on(container_of(work, struct helper, work)->task);
}

/* The caller works too, so a small domain is finished even while all helpers are busy. */
void zebram_parallel_run(const struct zspan *spans, u32 count, zebram_piece_job *job)
{
	struct task task = { .job = job, .span = spans, .end = spans + count };
	unsigned int nr_helpers = min_t(unsigned int, num_online_cpus(), MAX_WORKERS) - 1;
	struct helper helpers[MAX_WORKERS - 1];

	spin_lock_init(&task.lock);
	for (unsigned int i = 0; i < nr_helpers; i++) {
		helpers[i].task = &task;
		INIT_WORK_ONSTACK(&helpers[i].work, help);
		queue_work(helpers_queue, &helpers[i].work);
	}
	work_on(&task);
	for (unsigned int i = 0; i < nr_helpers; i++) {
		cancel_work_sync(&helpers[i].work);
		destroy_work_on_stack(&helpers[i].work);
	}
}

int __init zebram_parallel_init(void)
{
	helpers_queue = alloc_workqueue("zebram-fill", WQ_UNBOUND, 0);
	return helpers_queue ? 0 : -ENOMEM;
}

void zebram_parallel_exit(void)
{
	destroy_workqueue(helpers_queue);
}
