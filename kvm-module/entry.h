/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a function of ours at the entry of one of the kernel's, with ftrace. */
#ifndef ZEBRAM_ENTRY_H
#define ZEBRAM_ENTRY_H

#include <linux/ftrace.h>

/* @ours gets the registers. @flags are for ftrace, besides those that every hook has. */
static inline int zebram_entry_attach(struct ftrace_ops *ops, const char *function,
				      ftrace_func_t ours, unsigned long flags)
{
	int err;

	ops->func = ours;
	/* A permanent hook cannot be switched off with kernel.ftrace_enabled. */
	ops->flags = FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_PERMANENT | flags;
	err = ftrace_set_filter(ops, (unsigned char *)function, strlen(function), true);
	if (!err)
		err = register_ftrace_function(ops);
	if (err)
		ftrace_free_filter(ops);
	return err;
}

static inline void zebram_entry_detach(struct ftrace_ops *ops)
{
	unregister_ftrace_function(ops);
	ftrace_free_filter(ops);
}

#endif
