/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bringing the pool to what a configuration asks for, and giving it back. */
#ifndef ZEBRAM_POOL_RESERVE_H
#define ZEBRAM_POOL_RESERVE_H

#include "pool/config.h"

struct pool_change {
	uint64_t claimed_bytes;
	uint64_t returned_bytes;
};

/*
 * Claims what is still missing, and gives back what is too much. A size is met in full or fails;
 * of ranges, the pool gets what the kernel can vacate.
 */
bool pool_reserve(const struct config *config, struct pool_change *change, GError **error);

bool pool_release(GError **error);

#define SPREAD_SYSFS "/sys/devices/system/node"

struct node_share {
	int node;
	uint64_t bytes;
};

/*
 * An array of struct node_share that adds up to @bytes, a multiple of 2 MiB. The
 * nodes that have CPUs share in proportion to their memory. It is empty unless
 * there are several.
 */
GArray *spread_over_nodes(const char *sysfs, uint64_t bytes);

#endif
