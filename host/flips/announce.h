/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Entries in systemd's journal. Any of our processes writes them, wherever its output goes. */
#ifndef ZEBRAM_FLIPS_ANNOUNCE_H
#define ZEBRAM_FLIPS_ANNOUNCE_H

#include "flips/flip.h"

/* An entry with fields for each judged struct flip in @found, up to a limit. */
void announce_flips(const GArray *found);

/* A warning without further fields. */
void announce(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
