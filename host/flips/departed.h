/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Domains that were destroyed a short while ago. Their surroundings were scanned then, but two kinds
 * of flip are found later: those that ECC corrected, which the kernel reports with a delay, and
 * those of a QEMU that ran on after its domain was destroyed.
 */
#ifndef ZEBRAM_FLIPS_DEPARTED_H
#define ZEBRAM_FLIPS_DEPARTED_H

#include "flips/rows.h"
#include "pool/snapshot.h"

/* Remembers that @owner had all of @memory, as the domain or store @domain. */
void departed_note(const struct domain *domain, struct owner owner,
		   const struct extent_list *memory, bool runs_on);

/* Gives each far struct flip in @found to a departed domain, if one was near it. */
void departed_explain(const struct map *map, GArray *found);

#endif
