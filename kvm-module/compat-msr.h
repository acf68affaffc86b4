/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The present names for MSR access. zebram-prefetch and zebram-registers both install this file. */
#ifndef ZEBRAM_COMPAT_MSR_H
#define ZEBRAM_COMPAT_MSR_H

#include <asm/msr.h>

/* Probe HAVE_RDMSRQ in asm/msr.h for \<rdmsrq_safe_on_cpu\( */
#ifndef HAVE_RDMSRQ
#define rdmsrq rdmsrl
#define rdmsrq_safe rdmsrl_safe
#define rdmsrq_safe_on_cpu rdmsrl_safe_on_cpu
#define wrmsrq wrmsrl
#define wrmsrq_safe wrmsrl_safe
#endif

#endif
