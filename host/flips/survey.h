/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds a flip's place among the owners of a pool. No system calls. */
#ifndef ZEBRAM_FLIPS_SURVEY_H
#define ZEBRAM_FLIPS_SURVEY_H

#include "flips/rows.h"
#include "pool/snapshot.h"

/* The rows that the host and each domain of @snapshot can access. */
struct rows *survey_rows(const struct snapshot *snapshot, const struct map *map);

/* Sets the row, the owner and the neighbours of @flip, and tells a guard row from a fence. */
void survey_locate(const struct snapshot *snapshot, const struct rows *rows, struct flip *flip);

/*
 * Who can hammer from the rows of a domain or a store. The name is not interned. Nothing says which
 * VM a table page belongs to, so a store stands for itself unless it has only one user.
 */
struct owner survey_owner_of(const struct snapshot *snapshot, const struct domain *domain);

#endif
