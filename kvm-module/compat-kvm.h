/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of KVM that hooks.c relies on. */
#ifndef ZEBRAM_COMPAT_KVM_H
#define ZEBRAM_COMPAT_KVM_H

#include <linux/kvm_host.h>

/* A hook does not see a call that has been inlined from another file. */
#ifdef CONFIG_LTO
#error "KVM's table pages cannot be protected in a kernel with link-time optimization"
#endif

#ifndef CONFIG_DYNAMIC_FTRACE_WITH_REGS
#error "KVM's table pages cannot be protected in a kernel without CONFIG_DYNAMIC_FTRACE"
#endif

/* How many levels the guest's own page tables have. */
/* Probe HAVE_KVM_PAGEWALK in asm/kvm_host.h for struct kvm_pagewalk \*w; */
static inline unsigned int guest_levels(const struct kvm_mmu *mmu)
{
#ifdef HAVE_KVM_PAGEWALK
	return mmu->w->cpu_role.base.level;
#else
	return mmu->cpu_role.base.level;
#endif
}

#endif
