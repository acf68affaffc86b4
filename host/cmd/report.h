/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts that the reports of several commands have in common. */
#ifndef ZEBRAM_CMD_REPORT_H
#define ZEBRAM_CMD_REPORT_H

#include "core/json.h"
#include "pool/snapshot.h"

/* Sets @key to [[start, bytes], ...]. */
void extents_json(json_object *object, const char *key, const struct extent_list *list);

/* "dying", "idle", or the caller's word @in_use for a domain whose files are open. */
const char *domain_state(const struct domain *domain, const char *in_use);

#endif
