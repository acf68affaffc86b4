/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The background scan, which zebram-flips.service runs. */
#ifndef ZEBRAM_FLIPS_SERVICE_H
#define ZEBRAM_FLIPS_SERVICE_H

#include <stdint.h>

#include "core/error.h"

#define SERVICE_DEFAULT_PERCENT 1.8

/* Runs until SIGTERM or SIGINT, on @percent of one CPU. It waits for the module and a pool. */
bool service_run(double percent, GError **error);

/* When the service last ended a pass over all fences, in seconds since 1970, or 0. */
uint64_t service_last_pass(void);

#endif
