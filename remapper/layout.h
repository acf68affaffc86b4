/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who owns which memory: the description that the planner and the checker both take. */
#ifndef ZEBRAM_REMAPPER_LAYOUT_H
#define ZEBRAM_REMAPPER_LAYOUT_H

#include "remapper/map.h"

#define LAYOUT_DEFAULT_GUARD_ROWS 1
#define LAYOUT_DEFAULT_FENCE_ROWS 8
/* The most guard rows or fence rows that can be asked for. */
#define LAYOUT_MAX_DISTANCE 1024
#define LAYOUT_MAX_DOMAINS 65000

/* In physical bytes. */
struct extent {
	uint64_t start, bytes;
};

/* Zeroed, it is empty. Input lists may borrow @at from anywhere, in any order. */
struct extent_list {
	struct extent *at;
	size_t count;
	size_t room; /* allocated by extent_list_add() */
};

enum layout_policy {
	LAYOUT_ZEBRA,
	LAYOUT_FENCED
};

struct layout_domain {
	const char *name; /* for messages; may be NULL */
	enum layout_policy policy;
	unsigned int guard_rows; /* ignored for LAYOUT_FENCED */
	unsigned int fence_rows; /* between two domains the larger one holds */
	struct extent_list safe, guard;
};

/* All outside the pool is the host's. Pool memory in no domain is unused: fence or free. */
struct layout {
	const struct map *map;
	struct extent_list pool;
	const struct layout_domain *domains;
	size_t domain_count;
};

/* Appends, or grows the last extent if the new one follows it. 0 or -ENOMEM. */
int extent_list_add(struct extent_list *list, uint64_t start, uint64_t bytes);

/* Sorts, and joins extents that touch or overlap. */
void extent_list_normalize(struct extent_list *list);

uint64_t extent_list_bytes(const struct extent_list *list);
void extent_list_free(struct extent_list *list);

/*
 * Adds the memory of the rows from @first up to @end to @list, and sorts it. A row
 * that the map does not fill is left out, since no domain can have it. 0 or -ENOMEM.
 */
int extent_list_add_rows(struct extent_list *list, const struct map *map, uint32_t first,
			 uint32_t end);

/* Frees both lists. */
void layout_domain_free(struct layout_domain *domain);

const char *layout_policy_name(enum layout_policy policy);
bool layout_policy_parse(const char *name, enum layout_policy *policy);

#endif
