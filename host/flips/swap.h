/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The damage that each VM's zebram-swapd has found in its guard rows. */
#ifndef ZEBRAM_FLIPS_SWAP_H
#define ZEBRAM_FLIPS_SWAP_H

#include "flips/record.h"
#include "pool/swapd.h"

/* A number that changes when a server finds a flip, and is 0 while none has. */
uint64_t swap_stamp(const struct snapshot *snapshot);

/*
 * Adds to @found the flips of all servers that @record has not had yet. The record's marks say how
 * far each server has been read, so every flip is taken once, whichever process comes for it.
 */
void swap_collect(const struct snapshot *snapshot, struct record *record, GArray *found);

/* The same for one server. @old is its mark, or NULL, and @mark is filled in to replace that. */
void swap_take(const struct swapd_status *status, const struct region *guard, json_object *old,
	       json_object *mark, struct record *record, GArray *found);

#endif
