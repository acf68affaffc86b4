/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frames that the module has taken from the kernel. It holds one reference to each. */
#ifndef ZEBRAM_POOL_H
#define ZEBRAM_POOL_H

#include <linux/mutex.h>

#include "uapi/zebram.h"

/*
 * Protects the pool, the list of domains and the frames' owners. Opening,
 * mapping, faulting and closing never take it, so a running VM does not wait
 * while another is set up, and user memory may be touched under it.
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

/* For frames that the caller keeps from changing owner. */
void zebram_pool_zero(unsigned long first, unsigned long last);

#endif
