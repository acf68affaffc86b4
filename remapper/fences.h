/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the fences of a layout lie in physical memory. */
#ifndef ZEBRAM_REMAPPER_FENCES_H
#define ZEBRAM_REMAPPER_FENCES_H

#include "remapper/layout.h"

/*
 * Appends to @fences every row that is within a domain's fence rows of it in some view, once. Those
 * next to a domain come first, then those two rows away, and then the rest. A row that a domain has
 * only a part of is among the first. The layout's pool is not looked at.
 *
 * Returns 0, -ENOMEM, or -ERANGE if a domain has memory that the map does not describe.
 */
int fences_list(const struct layout *layout, struct extent_list *fences, struct remap_error *error);

#endif
