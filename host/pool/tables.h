/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How many table pages KVM may use for a VM, and which table store they come from. A store
 * is a domain with guard rows that several VMs share. The module ends it after the last.
 */
#ifndef ZEBRAM_POOL_TABLES_H
#define ZEBRAM_POOL_TABLES_H

#include "pool/place.h"

uint32_t tables_quota(const struct domain_request *request);

struct store_choice {
	char name[ZEBRAM_NAME_SIZE];
	struct domain_request request; /* of a new store */
	struct domain_file file;       /* that request's only one */
	struct placement *placement;   /* NULL if the store exists; the caller frees it */
};

/*
 * Finds a store with room for the quota of @vm, or plans a new one. @snapshot includes
 * the VM's domain, whose frames begin on the NUMA node @node.
 */
bool tables_choose_store(const struct domain_request *vm, int node, struct snapshot *snapshot,
			 const struct map *map, struct store_choice *choice, GError **error);

#endif
