/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frames that the module has taken from the kernel. It holds one reference to each. */
#ifndef ZEBRAM_POOL_H
#define ZEBRAM_POOL_H

#include <linux/mutex.h>

#include "uapi/zebram.h"

/*
 * Protects the pool, the list of domains and the frames' owners. Opening,
 * mapping, faulting and closing never take it, so a running VM does not wait
 * while another is set up, and user memory may be touched under it. A domain's
 * frames are filled outside it, so a large VM does not hold up a small one.
 */
extern struct mutex zebram_lock;

/* All need zebram_lock. Ranges of frame numbers include @last. */
int zebram_pool_claim(struct zebram_claim *claim);
void zebram_pool_release(void);
/* Frees the pool's frames in the range. No domain may own any of them. */
void zebram_pool_shrink(unsigned long first, unsigned long last);
int zebram_pool_list(struct zebram_pool_extent __user *extents, u32 *count);
bool zebram_pool_contains(unsigned long first, unsigned long last);
bool zebram_pool_retire_failed(unsigned long first, unsigned long last);
/* Narrows the range to its first run of pool frames. Returns false if it has none. */
bool zebram_pool_narrow(unsigned long *first, unsigned long *last);

/* This does not sleep. Without zebram_lock, its answer may be out of date at once. */
bool zebram_pool_has_frame(unsigned long pfn);

/* These are for frames that the caller keeps from changing owner. Failed ones are not filled. */
void zebram_pool_fill(unsigned long first, unsigned long last, u64 value);
void zebram_pool_mark_failed(unsigned long pfn);

#endif
