/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of a VM's audit. The first three find and check the frames behind its files. */
#ifndef ZEBRAM_AUDIT_FRAMES_H
#define ZEBRAM_AUDIT_FRAMES_H

#include "audit/audit.h"

/*
 * Reads the frame of every page of @mapping, adds it to @seen as safe or guard
 * by the use that its file is put to, and counts it in @audit.
 */
bool frames_collect(Audit *audit, pid_t pid, const struct mapping *mapping,
		    struct layout_domain *seen, GError **error);

/* Runs the checker with @seen added to the domain's own frames. */
bool frames_check(Audit *audit, const struct audit_context *context, struct layout_domain *seen,
		  GError **error);

/* Runs the checker on the store that has the domain's table pages. */
bool frames_check_store(Audit *audit, const struct audit_context *context,
			const struct domain *store, GError **error);

/* Invariant 7: the memory that a guest reaches besides its RAM. */

/* Lists each block of QEMU's @mappings outside the domain. It is a problem unless it is allowed. */
void blocks_report(Audit *audit, const struct audit_context *context, const GPtrArray *mappings);

/* Sets audit->tables_guarded, or else names the problem. Fails only if it cannot look. */
bool tables_report(Audit *audit, const struct audit_context *context, GError **error);

#endif
