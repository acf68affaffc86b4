/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What more would fit in the pool. Each answer comes from planning the starts in question. */
#ifndef ZEBRAM_POOL_CAPACITY_H
#define ZEBRAM_POOL_CAPACITY_H

#include "pool/start.h"

/* A VM, as far as the pool cares. */
struct vm_shape {
	uint64_t ram_bytes;
	uint64_t aux_bytes; /* 0 for the size that an ordinary VM gets */
	enum layout_policy policy;
	unsigned int guard_rows;
	unsigned int fence_rows;
	bool no_swap; /* otherwise a zebra VM has the portable size of swap */
	int node;     /* or ZEBRAM_ANY_NODE */
};

/*
 * Reads the pool and host.conf, and refuses if this host could start no domain whatever its size.
 * The caller frees both, also after a failure. No lock is kept, so counting holds up no start.
 */
bool capacity_read_host(struct snapshot **snapshot, struct config **config, GError **error);

/* A VM with the default options. The caller sets its RAM. */
struct vm_shape capacity_default_shape(enum layout_policy policy);

uint64_t capacity_aux_bytes(const struct vm_shape *shape);

/*
 * How many VMs of @shape would start, one after the other. No room is no failure, but a shape
 * that this host can never start is. Both functions leave @snapshot as it was.
 */
bool capacity_count(struct snapshot *snapshot, const struct config *config,
		    const struct vm_shape *shape, unsigned int *vms, GError **error);

/*
 * The RAM of a VM, otherwise of @shape, that would start and is within 1% or 2 MiB of the largest
 * that would. It is 0 if there is none.
 */
uint64_t capacity_largest(struct snapshot *snapshot, const struct config *config,
			  const struct vm_shape *shape);

/*
 * About how much of a pool @safe_bytes take together with their guard rows, fences aside. It goes
 * by this host's map, or by one with all views if there is none that can be striped.
 */
uint64_t capacity_striped_bytes(uint64_t safe_bytes, unsigned int guard_rows);

#endif
