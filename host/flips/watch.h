/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Takes flips from where they are found into the host's record and the journal. Every call needs
 * the device open and locked, so that no domain can appear between a finding and its attribution.
 */
#ifndef ZEBRAM_FLIPS_WATCH_H
#define ZEBRAM_FLIPS_WATCH_H

#include "flips/rows.h"
#include "pool/snapshot.h"

/* Zeroed but for @config, it is ready for use. The rest is kept until the domains change. */
struct watch {
	const struct config *config;
	struct snapshot *snapshot;
	uint64_t stamp;	   /* of the snapshot */
	struct rows *rows; /* made when the first flip needs it */
	uint64_t swap_stamp;
};

/* Frees what is kept. The watch can be used again. */
void watch_clear(struct watch *watch);
typedef struct watch Watch;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)

/* Brings the snapshot up to date. Refuses domains that were planned with another map. */
bool watch_refresh(struct watch *watch, int device, GError **error);

/* Scans the tripwires in @ranges, and records what has flipped. */
bool watch_scan(struct watch *watch, int device, const struct extent_list *ranges, GError **error);

/* Records the struct flip in @found, which may be none, and what is new from the swap servers. */
bool watch_collect(struct watch *watch, int device, GArray *found, GError **error);

#endif
