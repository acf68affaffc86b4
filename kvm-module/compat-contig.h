/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Claiming chosen frames, on any kernel. zebram and zebram-node both install this file. */
#ifndef ZEBRAM_COMPAT_CONTIG_H
#define ZEBRAM_COMPAT_CONTIG_H

#include <linux/gfp.h>

/*
 * The third argument of alloc_contig_range() was a migrate type, and is now a set of flags. Either
 * value compiles in place of the other, and MIGRATE_MOVABLE then asks for a CMA allocation. So we
 * make no guess on a kernel that shows neither form.
 */
/* Probe HAVE_CONTIG_FLAGS in linux/gfp.h for acr_flags_t alloc_flags, gfp_t */
/* Probe HAVE_CONTIG_MIGRATE_TYPE in linux/gfp.h for unsigned migratetype, gfp_t */
#if defined(HAVE_CONTIG_FLAGS)
#define CONTIG_ORDINARY ACR_FLAGS_NONE
#elif defined(HAVE_CONTIG_MIGRATE_TYPE)
#define CONTIG_ORDINARY MIGRATE_MOVABLE
#else
#error "alloc_contig_range() has changed its arguments, so no frames can be claimed"
#endif

/* Moves out whatever uses the frames from @start up to @end, and takes a reference to each. */
static inline int claim_frames(unsigned long start, unsigned long end)
{
	return alloc_contig_range(start, end, CONTIG_ORDINARY, GFP_KERNEL | __GFP_NOWARN);
}

#endif
