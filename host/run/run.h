/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The protections that "zebram run" can give the command that it starts. */
#ifndef ZEBRAM_RUN_RUN_H
#define ZEBRAM_RUN_RUN_H

#include "core/error.h"

struct run_request {
	gboolean isolate; /* also the default, if no protection is named */
	gboolean no_prefetch;
	gboolean throttle, best_effort;
	char *tenant; /* NULL for the calling user's */
};

/*
 * Protects the calling process, which must have one thread, in ways that survive exec and
 * fork. If this fails, the caller must not start @command.
 */
bool run_protect(const struct run_request *request, const char *command, GError **error);

#endif
