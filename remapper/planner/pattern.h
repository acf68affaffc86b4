/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which rows are best made safe, so that as many as possible keep their distance in every view. */
#ifndef ZEBRAM_PLANNER_PATTERN_H
#define ZEBRAM_PLANNER_PATTERN_H

#include "remapper/planner/neighbours.h"

struct pattern;

/* For @distance guard rows between two safe ones. To be given to free(). */
struct pattern *pattern_new(const struct neighbours *neighbours, unsigned int distance);

/*
 * This is only advice: two rows of the pattern can be too close where tiles meet. Where nothing
 * beats taking each row that can be taken, the pattern has all rows.
 */
bool pattern_has(struct pattern *pattern, uint32_t row);

#endif
