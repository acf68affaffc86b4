/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A host's registers, in memory and as register-dump-1 JSON (docs/reference/registers.md). */
#ifndef ZEBRAM_CONTROLLER_DUMP_H
#define ZEBRAM_CONTROLLER_DUMP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "remapper/error.h"

#define DUMP_FORMAT_PREFIX "register-dump-"
#define DUMP_FORMAT DUMP_FORMAT_PREFIX "1"
#define DUMP_MAX_TEXT_BYTES (4 << 20)

enum dump_space {
	DUMP_MSR, /* the unit is a CPU */
	DUMP_PCI, /* the unit is a DUMP_PCI_UNIT() */
	DUMP_DF,  /* the unit is a DUMP_DF_UNIT(), in AMD's Data Fabric */
	DUMP_SMN, /* the unit is a node of AMD's System Management Network */
	DUMP_SPACES
};

#define DUMP_PCI_UNIT(domain, bus, device, function)                                               \
	((uint32_t)(domain) << 16 | (bus) << 8 | (device) << 3 | (function))
#define DUMP_DF_UNIT(node, instance, function) ((node) << 16 | (instance) << 8 | (function))

struct dump_register {
	enum dump_space space;
	uint32_t unit, address;
	uint64_t value;
};

struct dump_cpu {
	char vendor[16];
	unsigned int family, model;
};

/* Zeroed, it is empty. A register that is not listed reads as 0. */
struct dump {
	struct dump_cpu cpu;
	struct dump_register *registers;
	size_t count, room;
};

struct dump_unit_name {
	char text[16];
};

/* Returns 0 or -ENOMEM. Call dump_sort() after the last one. */
int dump_add(struct dump *dump, struct dump_register entry);

/* Refuses a register that was added with two values. */
int dump_sort(struct dump *dump, struct remap_error *error);

uint64_t dump_get(const struct dump *dump, enum dump_space space, uint32_t unit, uint32_t address);

/* Never 0. It notices accidents, and is no defence against a forged dump. */
uint64_t dump_digest(const struct dump *dump);

void dump_free(struct dump *dump);

const char *dump_space_name(enum dump_space space);
struct dump_unit_name dump_unit_name(enum dump_space space, uint32_t unit);
bool dump_parse_unit(enum dump_space space, const char *name, uint32_t *unit);

/* Fills an empty @dump, which needs dump_free() even after a failure. */
int dump_read(struct dump *dump, const char *text, struct remap_error *error);

/* The text is for free(). NULL if memory ran out. */
char *dump_write(const struct dump *dump, const char *origin, const char *description);

#endif
