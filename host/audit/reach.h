/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Invariant 7: the memory that a guest reaches besides its RAM. */
#ifndef ZEBRAM_AUDIT_REACH_H
#define ZEBRAM_AUDIT_REACH_H

#include "audit/audit.h"

/* Lists each block of QEMU's @mappings outside the domain. It is a problem unless it is allowed. */
void blocks_report(Audit *audit, const struct audit_context *context, const GPtrArray *mappings);

/* Sets audit->tables_guarded, or else names the problem. Fails only if it cannot look. */
bool tables_report(Audit *audit, const struct audit_context *context, GError **error);

#endif
