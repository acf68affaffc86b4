/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the server tells its operator and systemd. */
#ifndef ZEBRAM_SWAPD_REPORT_H
#define ZEBRAM_SWAPD_REPORT_H

#include <err.h>

#include "store.h"

enum exit_status {
	EXIT_NO = 1,
	EXIT_USAGE = 2,
};

#define say(...) warnx(__VA_ARGS__)
#define die(status, ...) errx(status, __VA_ARGS__)

/* Clients can connect from now on. */
void report_ready(const char *path, u64 bytes);

/* Logs at most one repair and one loss a second, and counts the others. */
void report_flip(const struct zstore_flip *flip);

/* Logs how many have been left out, once their second is over or if this is the @last chance. */
void report_held_back(bool last);

/* One line of JSON on standard output. */
void report_counters(struct zstore *store);

#endif
