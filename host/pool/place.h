/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a request to the regions and extents that the module takes. No system calls. */
#ifndef ZEBRAM_POOL_PLACE_H
#define ZEBRAM_POOL_PLACE_H

#include "pool/domain.h"
#include "pool/snapshot.h"

struct placement {
	GArray *regions; /* struct zebram_region */
	GArray *extents; /* struct zebram_extent */
};

/* The domain of the error that says that a request does not fit. It names no remedy. */
#define PLACE_NO_ROOM g_quark_from_static_string("zebram-no-room")

/*
 * Plans a valid @request beside the domains of @snapshot. The checker has passed the result,
 * unless the request is an estimate.
 */
struct placement *place_domain(const struct domain_request *request, struct snapshot *snapshot,
			       const struct map *map, GError **error);

void placement_free(struct placement *placement);
typedef struct placement Placement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Placement, placement_free)

/*
 * How many table pages KVM may use for a VM. They come from a table store, which is a domain
 * with guard rows that several VMs share. The module ends a store after its last VM.
 */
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
