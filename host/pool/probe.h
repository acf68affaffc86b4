/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Frames that are borrowed from the pool to time DRAM, and the timer that reads them. */
#ifndef ZEBRAM_POOL_PROBE_H
#define ZEBRAM_POOL_PROBE_H

#include "map/verify.h"

typedef struct probe {
	struct extent_list frames; /* sorted */
	struct verify_timer timer;
	GArray *windows; /* private: where each extent of the frames is mapped */
} Probe;

/*
 * Borrows some dozens of rows of @row_bytes on each node, from frames that have no owner,
 * behind fences of their own. They return to the pool when the probe is closed, or
 * when this process ends in any way.
 */
Probe *probe_open(uint64_t row_bytes, GError **error);

void probe_close(Probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_close)

#endif
