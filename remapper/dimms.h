/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a host's DIMMs are, and what follows from that for placement. */
#ifndef ZEBRAM_REMAPPER_DIMMS_H
#define ZEBRAM_REMAPPER_DIMMS_H

#include "remapper/map.h"

enum dimm_type {
	DIMM_TYPE_UNKNOWN,
	DIMM_DDR3,
	DIMM_DDR4,
	DIMM_DDR5,
	DIMM_LPDDR
};

enum dimm_buffering {
	DIMM_BUFFERING_UNKNOWN,
	DIMM_UNBUFFERED,
	DIMM_BUFFERED /* registered or load-reduced */
};

/* Whatever is zero is unknown, and gets the careful choice. */
struct dimm_kind {
	enum dimm_type type;
	enum dimm_buffering buffering;
	unsigned int width; /* of a chip, in bits */
	unsigned int ranks;
};

/* What it takes to serve all DIMMs that were added. It starts zeroed. */
struct dimm_needs {
	unsigned int features; /* a bit for each view_feature */
	unsigned int guard_rows;
	bool coupled;
};

void dimm_needs_add(struct dimm_needs *needs, const struct dimm_kind *kind);

/* Sets the views, coupled rows and guard rows of a table, before map_finish(). */
void dimm_needs_apply(const struct dimm_needs *needs, struct map *map);

#endif
