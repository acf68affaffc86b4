/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A made-up host of two nodes, on which VMs start through the product's own planning code. */
#ifndef ZEBRAM_TESTS_FLEET_H
#define ZEBRAM_TESTS_FLEET_H

#include "pool/capacity.h"

struct fleet {
	struct config *config;
	struct snapshot *snapshot;
	GRand *random;
	GError *refusal; /* of the last start, if it found no room */
	bool unchecked;	 /* starts leave the checker out, for speed */
};

/*
 * Each node has @rows rows of @row_bytes, and all but the first sixteenth of them are pool.
 * @views is as in a map file.
 */
struct fleet fleet_new(uint64_t row_bytes, unsigned int rows, const char *views, uint32_t seed);
void fleet_free(struct fleet *fleet);

/* Starts a VM as libvirt's hook does, with devices and NUMA cells by chance. False without room. */
bool fleet_start(struct fleet *fleet, const struct vm_shape *shape);

void fleet_stop_any(struct fleet *fleet);
void fleet_stop_newest(struct fleet *fleet);

/* Starts fenced VMs of 2 to 32 GiB until one does not fit, and returns how many did. */
unsigned int fleet_fill(struct fleet *fleet);

/* The share of the pool that belongs to VMs or is free. The rest is fences, edges and tables. */
double fleet_usable_percent(struct fleet *fleet);

/*
 * Keeps a full pool full through @steps starts and stops, and returns the mean usable share in
 * their second half.
 */
double fleet_wear(struct fleet *fleet, unsigned int steps);

/* A number from 0 to @count - 1. */
unsigned int fleet_pick(struct fleet *fleet, unsigned int count);

#endif
