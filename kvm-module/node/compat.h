/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ZEBRAM_NODE_COMPAT_H
#define ZEBRAM_NODE_COMPAT_H

#include <linux/mm.h>

#include <asm/pgalloc.h>

/*
 * Whether the top table of @mm has a second frame that no reference count covers. Later kernels
 * make a compound page of the two, and after that dropped the constant.
 */
static inline bool pgd_has_loose_frame(const struct mm_struct *mm)
{
#ifdef PGD_ALLOCATION_ORDER
	return PGD_ALLOCATION_ORDER && !PageCompound(virt_to_page(mm->pgd));
#else
	return false;
#endif
}

#endif
