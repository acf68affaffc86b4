/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The firmware's memory types, which can keep the guard BAR out of the CPU's caches. */
#ifndef ZEBRAM_SWAP_MTRR_H
#define ZEBRAM_SWAP_MTRR_H

#include <stdint.h>

/*
 * OVMF marks its whole 64-bit PCI window uncachable, and Linux then maps no BAR in it write-back.
 * This drops the register that does so for @address, which leaves the window as SeaBIOS does.
 * Other devices are unaffected: their drivers ask for uncached mappings in the page tables.
 *
 * Call it before the BAR is mapped. It is best effort; the driver warns of an uncached mapping.
 */
void mtrr_allow_caching(uint64_t address);

/* The number of the register on this @line of /proc/mtrr if it is one to drop, or -1. */
int mtrr_in_the_way(const char *line, uint64_t address);

#endif
