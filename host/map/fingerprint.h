/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Binds a map to the host that it was chosen for. */
#ifndef ZEBRAM_MAP_FINGERPRINT_H
#define ZEBRAM_MAP_FINGERPRINT_H

#include "map/facts.h"

/* "cpu:DIGEST dimms:DIGEST firmware:DIGEST layout:DIGEST", without the parts that are unknown. */
char *fingerprint_of(const Facts *facts);
char *fingerprint_of_host(void);

/* A parser for keyfile_parse(), into a char *. */
bool fingerprint_parse(const char *where, const char *value, void *target, GError **error);

/*
 * Names the parts that @recorded has and @now has not, as in "cpu, dimms"; empty
 * if there are none. With @lenient, a part that @now leaves out does not count.
 */
char *fingerprint_changes(const char *recorded, const char *now, bool lenient);

/* Refuses if this host is no longer the one that @recorded describes. */
bool fingerprint_check(const char *recorded, GError **error);

#endif
