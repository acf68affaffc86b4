/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts that the reports of several commands have in common. */
#ifndef ZEBRAM_CMD_REPORT_H
#define ZEBRAM_CMD_REPORT_H

#include "core/json.h"
#include "pool/snapshot.h"
#include "throttle/survey.h"

/* Sets @key to [[start, bytes], ...]. */
void extents_json(json_object *object, const char *key, const struct extent_list *list);

/* "dying", "idle", or the caller's word @in_use for a domain whose files are open. */
const char *domain_state(const struct domain *domain, const char *in_use);

/* A line for each tenant. */
void verdicts_print(const Verdicts *verdicts);

/* Sets "tenants" and "throttle_problem". */
void verdicts_add_json(const Verdicts *verdicts, json_object *report);

/* Prints an SVG picture of the pool's rows, by owner and kind. @flips may be NULL. */
bool picture_print(const struct layout *layout, unsigned int fence_rows,
		   const struct extent_list *flips, GError **error);

#endif
