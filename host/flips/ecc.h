/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The memory controller's errors, from the kernel's tracepoint ras:mc_event. They are read in a
 * tracefs instance of our own, so rasdaemon and other readers get every event too.
 */
#ifndef ZEBRAM_FLIPS_ECC_H
#define ZEBRAM_FLIPS_ECC_H

#include "flips/flip.h"

struct ecc;

/* Starts listening. Only one process can, at a time. */
struct ecc *ecc_open(GError **error);
void ecc_close(struct ecc *ecc);

/* Adds a struct flip to @found for each error since the last call, without waiting. */
void ecc_collect(struct ecc *ecc, GArray *found);

/* Reads one line of the trace. False if it is not a memory error. */
bool ecc_parse(const char *line, struct flip *flip);

/* Whether the host has an EDAC driver, and the tracepoint is on in our instance. */
bool ecc_is_watched(void);

#endif
