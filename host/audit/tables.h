/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the pages of a VM's EPT or NPT lie. */
#ifndef ZEBRAM_AUDIT_TABLES_H
#define ZEBRAM_AUDIT_TABLES_H

#include "audit/audit.h"

/* Sets audit->tables_guarded, or else names the problem. Fails only if it cannot look. */
bool tables_report(Audit *audit, const struct audit_context *context, GError **error);

#endif
