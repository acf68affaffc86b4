/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory that a guest reaches outside its domain. */
#ifndef ZEBRAM_AUDIT_BLOCKS_H
#define ZEBRAM_AUDIT_BLOCKS_H

#include "audit/audit.h"

/* Lists each such block in QEMU's @mappings. It is a problem unless the operator allowed it. */
void blocks_report(Audit *audit, const struct audit_context *context, const GPtrArray *mappings);

#endif
