/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frames behind a process's mappings of a domain's files. */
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

#endif
