/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The system calls, for node.c and for the library that QEMU loads. They need only libc. */
#ifndef ZEBRAM_NODE_BIND_H
#define ZEBRAM_NODE_BIND_H

#include <linux/mempolicy.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NODE_LIMIT 1024
/* In a VM's hook and in its QEMU: a link whose text is the striped node's number. */
#define NODE_LINK "/run/zebram/striped-node"

/*
 * Only MPOL_BIND never falls back on another node; a cpuset does, for the kernel's
 * own pages. A static mask is not remapped when the task's cpuset changes.
 */
#define NODE_POLICY (MPOL_BIND | MPOL_F_STATIC_NODES)

struct node_mask {
	unsigned long words[NODE_LIMIT / __LONG_WIDTH__];
};

static inline struct node_mask node_mask_of(unsigned int node)
{
	struct node_mask mask = { 0 };

	mask.words[node / __LONG_WIDTH__] = 1UL << node % __LONG_WIDTH__;
	return mask;
}

/* Sets errno if it fails. */
static inline bool node_set_policy(unsigned int node)
{
	struct node_mask mask = node_mask_of(node);

	return !syscall(SYS_set_mempolicy, NODE_POLICY, mask.words, NODE_LIMIT + 1);
}

static inline bool node_has_policy(unsigned int node)
{
	struct node_mask wanted = node_mask_of(node), mask;
	int mode;

	return !syscall(SYS_get_mempolicy, &mode, mask.words, NODE_LIMIT + 1, NULL, 0) &&
	       mode == NODE_POLICY && !memcmp(&mask, &wanted, sizeof(mask));
}

#endif
