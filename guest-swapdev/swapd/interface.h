/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the zebram command and zebram-swapd agree on. zebram-swapd@.service repeats the names. */
#ifndef ZEBRAM_SWAPD_INTERFACE_H
#define ZEBRAM_SWAPD_INTERFACE_H

#include <stdint.h>

#include "../kernel/interface.h"

/* Each takes the VM's key. */
#define SWAPD_UNIT "zebram-swapd@%s.service"
#define SWAPD_SOCKET "/run/zebram/swapd/%s/socket"
#define SWAPD_STATUS "/run/zebram/swapd/%s/status"
#define SWAPD_FILES "/run/zebram/vm/%s/swapd"

#define SWAPD_SAFE_FILE "swapd"
#define SWAPD_LABEL "zebram-swap" /* the disk's serial number, and the swap area's label */

/*
 * The trusted memory that a server needs: 2 MiB for its stack and libraries, 2 MiB for each
 * client's buffers, and 1/24 of guard memory, half for the cache and half for the index.
 */
static inline uint64_t swapd_safe_bytes(uint64_t guard_bytes, unsigned int clients)
{
	return (2 + 2 * clients + (guard_bytes / 24 >> 20) + 1) << 20;
}

/*
 * The status file, in which a running server tells root its counters and where it found flips.
 *
 * It holds one struct swapd_status in the host's byte order. It is there before the server is
 * ready, and goes when the server ends. The server renames a new file over it at most four times a
 * second, and only after a change, so a reader needs no lock and cannot delay the server. Its mode
 * is 0600 and the server's user is its own, so only root can read it besides. It holds nothing of
 * the guest's pages or of the key.
 *
 * A guest that had taken over its server could put anything at that path. Read it only with
 * swapd_status_read() of host/pool/swapd.h, which bounds and checks it. Even then it is the
 * server's word, and says nothing about any rows but those of the server's own guard file.
 *
 * A server outlives an upgrade, so any change to the layout, or to ZSD_STATS, needs a new version.
 */
#define SWAPD_STATUS_VERSION 1
#define SWAPD_STATUS_FLIPS 1024
#define SWAPD_MAX_RECORD_BYTES 8192

/* One damaged record. The flipped bits lie somewhere in it, and it may cross a page's end. */
struct swapd_flip {
	uint64_t time_us; /* when it was found, since 1970 */
	uint64_t offset;  /* of the record in the guard file */
	uint32_t bytes;	  /* of the record: 1 to SWAPD_MAX_RECORD_BYTES */
	uint32_t bits;	  /* that were put right, or 0 if the page is lost */
};

#define SWAPD_COUNTER(name, field, kind, description) uint64_t name;

/* The same numbers, under the same names, as the guest's driver has in sysfs. */
struct swapd_counters {
	ZSD_STATS(SWAPD_COUNTER)
};

struct swapd_status {
	uint64_t version;
	uint64_t started_us; /* since 1970; it tells this server from the VM's earlier ones */
	struct swapd_counters counters;
	/*
	 * Flips are numbered from 0 as they are found, and number n is in
	 * flips[n % SWAPD_STATUS_FLIPS] until a later one takes its place. A reader that remembers
	 * @started_us and @nr_flips sees each flip once, and knows how many it has missed.
	 */
	uint64_t nr_flips;
	struct swapd_flip flips[SWAPD_STATUS_FLIPS];
};

_Static_assert(sizeof(struct swapd_status) == 24760, "a new layout needs a new version");

/* The number of the oldest flip that @status still holds. */
static inline uint64_t swapd_oldest_flip(const struct swapd_status *status)
{
	return status->nr_flips > SWAPD_STATUS_FLIPS ? status->nr_flips - SWAPD_STATUS_FLIPS : 0;
}

#endif
