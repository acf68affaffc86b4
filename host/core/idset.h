/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets of CPUs or NUMA nodes, as libvirt and sysfs write them: "0-3,8,^2". */
#ifndef ZEBRAM_CORE_IDSET_H
#define ZEBRAM_CORE_IDSET_H

#include <stdint.h>

#include "core/error.h"

#define IDSET_SIZE 16384

struct idset {
	uint64_t words[IDSET_SIZE / 64];
};

/* Adds the members that @text lists. NULL lists none. */
bool idset_add(struct idset *set, const char *text, GError **error);

void idset_include(struct idset *set, unsigned int id);
void idset_merge(struct idset *set, const struct idset *more);
bool idset_has(const struct idset *set, unsigned int id);
bool idset_overlap(const struct idset *a, const struct idset *b);
bool idset_covers(const struct idset *set, const struct idset *subset);

static inline bool idset_empty(const struct idset *set)
{
	return !idset_overlap(set, set);
}

/* Reads a decimal number from @min to @max, such as an id. False for NULL and any other text. */
bool number_parse(const char *text, unsigned int min, unsigned int max, unsigned int *value);

#endif
