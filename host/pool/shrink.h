/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which memory a pool gives back while its domains live. It becomes the host's, so it must lie
 * beyond every domain's fence. No system calls.
 */
#ifndef ZEBRAM_POOL_SHRINK_H
#define ZEBRAM_POOL_SHRINK_H

#include "pool/snapshot.h"

/*
 * Fills the empty list @leaving with what the pool has beyond the size or the ranges of @config,
 * or refuses if not all of that can go. @shares is an array of struct node_share, as which the
 * nodes should keep a size. The checker has passed the pool that remains.
 */
bool shrink_plan(struct snapshot *snapshot, const struct config *config, const GArray *shares,
		 struct extent_list *leaving, GError **error);

/* Has the checker confirm that every domain is isolated without the sorted list @leaving. */
bool shrink_check(struct snapshot *snapshot, const struct map *map,
		  const struct extent_list *leaving, GError **error);

#endif
