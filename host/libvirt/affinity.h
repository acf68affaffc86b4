/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of the host's NUMA nodes a block of guest RAM belongs on. */
#ifndef ZEBRAM_LIBVIRT_AFFINITY_H
#define ZEBRAM_LIBVIRT_AFFINITY_H

#include "libvirt/memory.h"

#define AFFINITY_SYSFS "/sys/devices/system/node"

struct affinity {
	int node;      /* -1 for any */
	bool required; /* if not, a start on another node is better than none */
};

/*
 * The kernel's memory policies do not reach the pool, so we do what <numatune>, or failing
 * that the vCPU pins, would. Where they allow several nodes, blocks take turns by @index.
 */
bool affinity_of(const struct vm *vm, const struct memory_block *block, unsigned int index,
		 const char *sysfs, struct affinity *affinity, GError **error);

#endif
