// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/module.h>

#include "core.h"
#include "proc.h"
#include "task.h"

#ifdef CONFIG_PREEMPT_RT
#error "zebram-prefetch allocates in tracepoints, which a real-time kernel forbids"
#endif

static int __init prefetch_init(void)
{
	int err = prefetch_core_init();

	if (err)
		return err;
	err = prefetch_task_init();
	if (err)
		goto exit_cores;
	err = prefetch_proc_init();
	if (err)
		goto exit_tasks;
	return 0;

exit_tasks:
	prefetch_task_exit();
exit_cores:
	prefetch_core_exit();
	return err;
}

/*
 * Every flag holds a reference to the module. No thread can be flagged by now, so no core has
 * its prefetchers held off.
 */
static void __exit prefetch_exit(void)
{
	prefetch_proc_exit();
	prefetch_task_exit();
	prefetch_core_exit();
}

module_init(prefetch_init);
module_exit(prefetch_exit);
MODULE_DESCRIPTION("Switches the CPU's prefetchers off while flagged threads run");
MODULE_LICENSE("GPL");
