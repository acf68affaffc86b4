/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Taking a node's frames from the page allocator, and giving them back. */
#ifndef ZEBRAM_NODE_FRAMES_H
#define ZEBRAM_NODE_FRAMES_H

#include <linux/xarray.h>

#include "uapi/zebram-node.h"

/* The caller serializes all use of one. */
struct znode {
	int nid;
	unsigned long first_pfn, nr_frames;
	struct xarray mms; /* by index in @frames: the mm_struct that pins the frame */
	u8 frames[];	   /* enum zebram_frame */
};

/* Returns an ERR_PTR() as described for ZEBRAM_NODE_TAKE. */
struct znode *znode_take(int nid);

/* Undoes znode_take() and frees @node, which must not be striped. */
void znode_return(struct znode *node);

/* Gives back the held frames that are safe in @wanted, or changes nothing. */
int znode_stripe(struct znode *node, const u8 *wanted);

#endif
