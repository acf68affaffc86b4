/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds a table by asking a slow decoder about as few addresses as will do. */
#ifndef ZEBRAM_MAP_SCAN_H
#define ZEBRAM_MAP_SCAN_H

#include "core/error.h"
#include "remapper/layout.h"

#define SCAN_FALLBACK "see 'zebram map detect' for another way to a map"

struct scan {
	/* Sets the row and the group of @place. */
	bool (*decode)(void *context, uint64_t address, struct map_run *place, GError **error);
	/* Is called whenever @runs has grown. The scan stops if it fails. */
	bool (*advanced)(void *context, GError **error);
	void *context;
	/* Ask at every so many bytes. With 0, learn the pattern of the rows and confirm it. */
	uint64_t step;
	GArray *runs; /* struct map_run; the scan goes on from the end of those that it holds */

	uint64_t calls, bytes; /* how often the decoder was asked, and how much @runs describes */
};

/* Extends scan->runs over all of @ram, which is sorted. */
bool scan_ram(struct scan *scan, const struct extent_list *ram, GError **error);

#endif
