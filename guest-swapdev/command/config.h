/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the guest's admin chooses. Each choice is both an option and a key of swap.conf. */
#ifndef ZEBRAM_SWAP_CONFIG_H
#define ZEBRAM_SWAP_CONFIG_H

#include <stdint.h>

#include "util.h"

enum config_id {
	KEY_PROFILE,
	KEY_CACHE_SIZE,
	KEY_SIZE,
	KEY_SCRUB_SECONDS,
	KEY_PRIORITY,
	KEY_SWAPPINESS,
	CONFIG_KEYS
};

struct option_spec {
	const char *name;
	const char *argument;
	const char *initial;
	const char *help;
};

extern const struct option_spec config_table[CONFIG_KEYS];

struct config {
	char profile[64];
	uint64_t cache_bytes;
	uint64_t size_bytes; /* 0: what always fits */
	uint64_t scrub_seconds;
	uint64_t priority;
	uint64_t swappiness;
};

/*
 * Takes the initial values, then the file @path (NULL: the system's, if it exists), then those
 * of @options that are not NULL. Percentages refer to this machine's RAM and to @guard_bytes.
 */
enum outcome config_load(struct config *config, const char *path,
			 const char *const options[CONFIG_KEYS], uint64_t guard_bytes);

#endif
