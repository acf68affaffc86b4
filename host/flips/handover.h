/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Scans when rows change hands, so that a flip is judged by who was there when it happened.
 * Neither call can fail a start or a stop. What goes wrong is in the journal.
 */
#ifndef ZEBRAM_FLIPS_HANDOVER_H
#define ZEBRAM_FLIPS_HANDOVER_H

#include "pool/domain.h"

/* For domain_request.inspect: finds old flips before a new tenant could be blamed for them. */
void handover_before_create(int device, const struct config *config,
			    const struct placement *placement, unsigned int fence_rows);

/* Finds the flips around the domain @name, if there is one, while it can still be named. */
void handover_before_destroy(const char *name);

#endif
