/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding a host's map: its registers, a profile that fits it, or its firmware's table. */
#ifndef ZEBRAM_MAP_DETECT_H
#define ZEBRAM_MAP_DETECT_H

#include "map/facts.h"
#include "remapper/plan.h"

/*
 * The name of a built-in profile, or NULL with the way on in @error. Adds to
 * @doubts a sentence for each thing that it had to assume.
 */
char *platform_profile(const Facts *facts, GPtrArray *doubts, GError **error);

/* The board's parameters, such as "offset=0x40000000", or NULL if hidden or not needed. */
char *detect_board(const Facts *facts, GPtrArray *doubts);

/* A MAP that describes all of the host's RAM: its registers, or else a profile and @board. */
char *detect_map(const Facts *facts, const char *board, GPtrArray *doubts, GError **error);

/* Ends a refusal that has no remedy of its own. detect_add_way() says which way. */
#define OTHER_WAYS "get a map another way"

/* Adds to a refusal of detect_map() the shortest way by which this host can get a true map. */
void detect_add_way(const Facts *facts, const char *board, GError *error);

/* Whether this is one of the Xeons whose firmware can decode addresses. */
bool detect_has_firmware_decoder(const Facts *facts);

/*
 * Asks a Xeon's firmware for the rows of all RAM, with @step as in struct scan, and says in
 * @accounts how much of it a pool could use. It resumes a scan that was interrupted.
 * Pass a zeroed @map, and call map_release() whatever the result.
 */
bool firmware_read_map(uint64_t step, struct map *map, struct plan_accounts *accounts,
		       GError **error);

#endif
