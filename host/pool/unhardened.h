/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The keys of host.conf that say what becomes of a VM that is not hardened. */
#ifndef ZEBRAM_POOL_UNHARDENED_H
#define ZEBRAM_POOL_UNHARDENED_H

#include "core/error.h"

enum unhardened_action {
	UNHARDENED_ALLOW,
	UNHARDENED_REFUSE,
	UNHARDENED_FENCE,
};

enum unhardened_throttle {
	UNHARDENED_THROTTLE_NO,
	UNHARDENED_THROTTLE_YES,
	UNHARDENED_THROTTLE_BEST_EFFORT,
};

/* Zeros are the defaults. The last two matter only for UNHARDENED_FENCE. */
struct unhardened_policy {
	unsigned int action;   /* enum unhardened_action */
	unsigned int throttle; /* enum unhardened_throttle */
	unsigned int guard_rows;
};

/* Parsers for the three fields, as struct keyfile_key takes them. */
bool unhardened_parse_action(const char *where, const char *value, void *target, GError **error);
bool unhardened_parse_throttle(const char *where, const char *value, void *target, GError **error);
bool unhardened_parse_rows(const char *where, const char *value, void *target, GError **error);

/* Appends a line of host.conf for each field that is not the default. */
void unhardened_format(const struct unhardened_policy *policy, GString *text);

const char *unhardened_action_name(const struct unhardened_policy *policy);

#endif
