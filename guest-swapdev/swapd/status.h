/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the status file that interface.h describes. Without status_open(), nothing is written. */
#ifndef ZEBRAM_SWAPD_STATUS_H
#define ZEBRAM_SWAPD_STATUS_H

#include "store.h"

/* Makes the file, which is removed again at exit. Exits on failure. */
void status_open(const char *path);

/* Only remembers @flip, so the guest does not choose how often the file is written. */
void status_add_flip(const struct zstore_flip *flip);

/* Replaces the file if anything has changed. A failure is logged, and the next call tries again. */
void status_publish(struct zstore *store);

#endif
