/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Frames that hold nobody's data are filled with ZEBRAM_TRIPWIRE, so that a flip in them can be
 * found later. The module only finds flips. User space knows the rows, and says what they mean.
 */
#ifndef ZEBRAM_TRIPWIRE_H
#define ZEBRAM_TRIPWIRE_H

#include "uapi/zebram.h"

/* Does ZEBRAM_POOL_SCAN for a valid request. Needs zebram_lock, which keeps owners as they are. */
int zebram_tripwire_scan(struct zebram_scan *scan);

#endif
