/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Swapping to the device, and the swappiness that goes with it. */
#ifndef ZEBRAM_SWAP_SWAP_H
#define ZEBRAM_SWAP_SWAP_H

#include <stdint.h>

#include "util.h"

/* Holds what `disable` must restore, and is the lock that serializes changes. */
#define STATE_DIR "/run/zebram-swap"

struct swap_state {
	bool active;
	int64_t priority;
	int64_t size_kib, used_kib;
};

struct swap_state swap_query(void);
bool zswap_enabled(void);

/* Both are harmless to repeat, and finish what an interrupted call began. */
enum outcome swap_start(unsigned int priority, unsigned int swappiness);
enum outcome swap_stop(void);

#endif
