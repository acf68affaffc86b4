/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ZEBRAM_PREFETCH_COMPAT_H
#define ZEBRAM_PREFETCH_COMPAT_H

#include <linux/types.h>

/* Older kernels declare cpuid_eax() through <asm/processor.h>. */
/* Probe HAVE_CPUID_API in asm/cpuid/api.h for \<cpuid_eax\( */
#ifdef HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

/* The arguments of tracepoints. task.c checks the result against the kernel's own prototypes. */
/* Probe HAVE_LONG_CLONE_FLAGS in trace/events/task.h for unsigned long clone_flags */
#ifdef HAVE_LONG_CLONE_FLAGS
typedef unsigned long clone_flags_t;
#else
typedef u64 clone_flags_t;
#endif

/* Probe HAVE_EXIT_GROUP_DEAD in trace/events/sched.h for bool group_dead */
#ifdef HAVE_EXIT_GROUP_DEAD
#define EXIT_ARGUMENTS struct task_struct *task, bool group_dead
#else
#define EXIT_ARGUMENTS struct task_struct *task
#endif

#endif
