/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a larger pool would probably look like. No system calls. */
#ifndef ZEBRAM_POOL_GROWTH_H
#define ZEBRAM_POOL_GROWTH_H

#include "pool/snapshot.h"

/*
 * The pool of @snapshot, grown to about @bytes, as an array of struct zebram_pool_extent in no
 * order. Each node gains its share in the rows below those that it has, which is what reserving
 * takes if the kernel can vacate them. NULL if a node has too few such rows.
 */
GArray *growth_imagine(const struct snapshot *snapshot, const struct map *map, uint64_t bytes);

#endif
