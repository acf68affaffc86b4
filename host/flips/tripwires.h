/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the tripwires are, and the module's call that checks them. */
#ifndef ZEBRAM_FLIPS_TRIPWIRES_H
#define ZEBRAM_FLIPS_TRIPWIRES_H

#include "flips/flip.h"
#include "pool/snapshot.h"

/* Guard rows hold tripwires unless a file shows them to the VM, for its swap. */
static inline bool holds_tripwires(unsigned int kind, uint64_t file_bytes)
{
	return kind == ZEBRAM_KIND_GUARD && !file_bytes;
}

/* Adds the fences of the domains in @layout to @ranges, the rows nearest to a domain first. */
bool tripwires_of_fences(const struct layout *layout, struct extent_list *ranges, GError **error);

/* The same for one domain, which has all of @memory. */
bool tripwires_around(const struct map *map, const struct extent_list *memory,
		      unsigned int fence_rows, struct extent_list *ranges, GError **error);

/* Adds the guard rows of @domain that hold no swap. */
void tripwires_of_guard(const struct domain *domain, struct extent_list *ranges);

/*
 * Checks and rearms the tripwires in @ranges, and adds a struct flip to @found for each byte that
 * has changed. What does not fit into a record is only counted, in *@more.
 */
bool tripwires_scan(int device, const struct extent_list *ranges, GArray *found, uint64_t *more,
		    GError **error);

#endif
