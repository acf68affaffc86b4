/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Switches the CPU's prefetchers off for a thread's secret work. Link with
 * "pkg-config --cflags --libs zebram-prefetch".
 *
 * The calls concern the calling thread, need no privilege, keep no state and are
 * async-signal-safe. Each opens a file in /proc. On failure they return a negative errno:
 * -ENODEV if zebram-prefetch.ko is not loaded, as on every CPU that it does not support.
 */
#ifndef ZEBRAM_PREFETCH_ZEBRAM_PREFETCH_H
#define ZEBRAM_PREFETCH_ZEBRAM_PREFETCH_H

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Sets the flag and returns 0. From then on the prefetchers are off wherever the thread
 * runs. The flag survives exec, and new threads and processes inherit it.
 */
int zebram_prefetch_disable(void) __attribute__((warn_unused_result));

/* Clears the flag and returns 0. Calls do not nest. */
int zebram_prefetch_enable(void);

/* Returns 1 if the flag is set, and 0 if not. */
int zebram_prefetch_is_disabled(void);

#ifdef __cplusplus
}
#endif

#endif
