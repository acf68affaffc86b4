/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One damaged place in memory, and who was near it when it was found. */
#ifndef ZEBRAM_FLIPS_FLIP_H
#define ZEBRAM_FLIPS_FLIP_H

#include <stdint.h>

#include "core/json.h"

#define FLIP_NO_ROW UINT32_MAX
#define FLIP_MAX_NEIGHBOURS 8

enum flip_source {
	FLIP_FENCE, /* a tripwire that no domain owns */
	FLIP_GUARD, /* a tripwire in a domain's guard rows */
	FLIP_ECC,
	FLIP_SWAP, /* a record of zebram-swapd */
	FLIP_SOURCES
};

enum flip_pattern {
	PATTERN_SINGLE,
	PATTERN_WEAK_CELL,
	PATTERN_HAMMERING,
	PATTERN_WRONG_MAP,
	FLIP_PATTERNS
};

enum owner_kind {
	OWNER_NOBODY,
	OWNER_HOST,
	OWNER_VM,
	OWNER_TABLES, /* a table store that several VMs share */
	OWNER_KINDS
};

/* All text in a flip is interned, so a flip can be copied, and equal names are equal pointers. */
struct owner {
	enum owner_kind kind;
	const char *name; /* NULL for nobody and the host */
};

struct neighbour {
	struct owner owner;
	uint32_t distance; /* in rows: 1 is adjacent */
	const char *view;  /* the first in which it is that near */
	bool nearest;	   /* as far as the map can tell */
	bool suspect;	   /* set by judge_flips() */
};

struct flip {
	enum flip_source source;
	uint64_t address;     /* of the byte, of the line for ECC, and of the record for swap */
	uint32_t bits;	      /* how many flipped, or 0 if that is not known */
	uint8_t mask;	      /* which, in a tripwire's byte */
	bool uncorrected;     /* ECC or the swap store could not repair it */
	uint64_t first, last; /* when it was found, in seconds since 1970 */
	uint64_t times;

	/* Set by survey_locate(). */
	uint32_t row;
	struct owner owner; /* of the address */
	bool in_use;	    /* the owner trusts this memory, and so is the victim */
	bool far; /* further from every owner, in every view, than hammering should reach */
	unsigned int nr_neighbours;
	struct neighbour
		neighbours[FLIP_MAX_NEIGHBOURS]; /* who could have done it, nearest first */

	enum flip_pattern pattern; /* set by judge_flips() */
};

extern const char *const flip_source_names[FLIP_SOURCES];
extern const char *const flip_pattern_names[FLIP_PATTERNS];
extern const char *const owner_kind_names[OWNER_KINDS];

/* A flip that has just been found, and is not yet located. */
struct flip flip_new(enum flip_source source, uint64_t address);

/* An empty array of struct flip. */
GArray *flips_new(void);

static inline struct flip *flip_at(const GArray *flips, unsigned int index)
{
	return &g_array_index(flips, struct flip, index);
}

static inline bool owner_equal(struct owner a, struct owner b)
{
	return a.kind == b.kind && a.name == b.name;
}

/* Whether only one owner, its first neighbour, can have caused @flip by hammering. */
static inline bool flip_points_at_one(const struct flip *flip)
{
	return flip->nr_neighbours == 1 && !flip->far && !flip->in_use;
}

/* "VM 'web'", "the host". Free this and the next with g_free(). */
char *owner_describe(struct owner owner);

/* "1 row from VM 'web' in the view plain", "in the memory of the host". */
char *flip_describe_place(const struct flip *flip);

void flip_to_json(const struct flip *flip, json_object *object);

/* Reads all but what judge_flips() sets. False if a field is missing or out of range. */
bool flip_from_json(struct flip *flip, json_object *object);

#endif
