/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The walk of KVM's nested page tables. TCG makes it without telling a plugin, so the model makes
 * it again, through the same tables in the machine's RAM.
 */
#ifndef ZEBRAM_MODEL_WALK_H
#define ZEBRAM_MODEL_WALK_H

#include "ram.h"

#define WALK_LEVELS 4

/* A stretch of a guest program's addresses, behind which guest-physical memory lies in one piece. */
struct walk_window {
	uint64_t root; /* the physical address of the top table */
	uint64_t virt, guest_phys, bytes;
};

struct walk {
	uint64_t entries[WALK_LEVELS]; /* the physical address of each that was read */
	unsigned int count;
	uint64_t phys; /* where they lead */
};

/* False if the tables do not map @guest_phys. */
bool walk_tables(const struct ram *ram, uint64_t root, uint64_t guest_phys, struct walk *walk);

#endif
