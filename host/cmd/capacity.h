/* SPDX-License-Identifier: GPL-2.0-or-later */
/* 'zebram pool --capacity'. */
#ifndef ZEBRAM_CMD_CAPACITY_H
#define ZEBRAM_CMD_CAPACITY_H

#include "core/error.h"

/* As the user typed them; NULL if not given. */
struct capacity_options {
	char *size;
	char *policy;
	char *guard_rows;
	char *fence_rows;
	char *aux_size;
	char *node;
};

typedef struct capacity_options CapacityOptions;

void capacity_options_clear(struct capacity_options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CapacityOptions, capacity_options_clear)

#define CAPACITY_OPTION(name, field, help, value)                                                  \
	{ name, 0, 0, G_OPTION_ARG_FILENAME, field, help, value }

#define CAPACITY_OPTIONS(given)                                                                    \
	CAPACITY_OPTION("capacity", &(given)->size,                                                \
			"Count how many more VMs with this much RAM would start", "SIZE"),         \
		CAPACITY_OPTION("policy", &(given)->policy, "Theirs: zebra (default) or fenced",   \
				"POLICY"),                                                         \
		CAPACITY_OPTION("guard-rows", &(given)->guard_rows,                                \
				"Their guard rows (default 1)", "N"),                              \
		CAPACITY_OPTION("fence-rows", &(given)->fence_rows,                                \
				"Their fence rows (default 8)", "N"),                              \
		CAPACITY_OPTION("aux-size", &(given)->aux_size,                                    \
				"Their firmware and video RAM (default 64M)", "SIZE"),             \
		CAPACITY_OPTION("node", &(given)->node, "Their NUMA node (default: any)", "N")

/* Whether any option but the size is given. */
bool capacity_describes_vm(const struct capacity_options *options);

/* Prints the count. None is an answer too, and no failure. */
bool capacity_report(const struct capacity_options *options, bool json, GError **error);

#endif
