// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "allocator.h"

static void *kernel_alloc(void *context, size_t bytes)
{
	/* kmalloc() promises alignment for powers of two only. */
	if (bytes <= ZINT_SMALL_ALLOC)
		return kzalloc(roundup_pow_of_two(max_t(size_t, bytes, 1)), GFP_KERNEL);
	/* The admin chose the size, so too much is an error to report, not a job for the OOM killer. */
	return __vmalloc(bytes, GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
}

/* The memory is wiped before it is freed, because it has held keys and users' pages. */
static void kernel_free(void *context, void *memory, size_t bytes)
{
	kvfree_sensitive(memory, bytes);
}

const struct zint_allocator zint_kernel_allocator = { .alloc = kernel_alloc, .free = kernel_free };
