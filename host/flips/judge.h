/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a set of flips looks like, and who is suspected of each. No system calls. */
#ifndef ZEBRAM_FLIPS_JUDGE_H
#define ZEBRAM_FLIPS_JUDGE_H

#include "flips/flip.h"

/* So many cells that first flip within so many seconds of each other are taken for no accident. */
#define JUDGE_CELLS 3
#define JUDGE_SECONDS 86400

/* Sets the pattern and the suspects of each struct flip in @flips. */
void judge_flips(GArray *flips);

/* An owner that hammers, by the cells that no other can have reached. */
struct culprit {
	struct owner owner;
	unsigned int cells;
	uint64_t last; /* when the latest of them was found */
};

/* The struct culprit of @flips, which have been judged. */
GArray *judge_culprits(const GArray *flips);

/* When a flip that shows a wrong map was last found, or 0. */
uint64_t judge_wrong_map(const GArray *flips);

#endif
