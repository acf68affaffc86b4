/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folios of 2 MiB made of the pool's frames, which the kernel and KVM map with one entry. */
#ifndef ZEBRAM_HUGE_H
#define ZEBRAM_HUGE_H

#include <linux/mm.h>

#define ZEBRAM_HUGE_ORDER (PMD_SHIFT - PAGE_SHIFT)
#define ZEBRAM_HUGE_PAGES (1UL << ZEBRAM_HUGE_ORDER)

/* Tests whether the folios that we make are like the kernel's own, and logs it if not. */
void zebram_huge_init(void);

/* False if that test has failed, or if the administrator has said no. */
bool zebram_huge_enabled(void);

/* Joins the aligned frames from @pfn on. If one of them is referenced, they stay small. */
void zebram_huge_join(unsigned long pfn);

/* Turns @folio back into small frames, unless anything but the pool references it. */
bool zebram_huge_split(struct folio *folio);

/* Keeps a folio with a failed frame from being mapped whole. */
void zebram_huge_check_poison(struct folio *folio);

#endif
