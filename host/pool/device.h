/* SPDX-License-Identifier: GPL-2.0-or-later */
/* /dev/zebram. A lock on it keeps our commands apart, and lasts until the descriptor is closed. */
#ifndef ZEBRAM_POOL_DEVICE_H
#define ZEBRAM_POOL_DEVICE_H

#include <stdint.h>
#include <sys/file.h>
#include <uapi/zebram.h>

#include "core/file.h"

#define RELOAD_MODULE "run /usr/lib/zebram/reload-module, or reboot"

/* Whether zebram.ko is loaded. Needs no privilege. */
bool device_present(void);

/* Opens the device and takes LOCK_SH to read or LOCK_EX to change; -1 on failure. */
int device_open(int lock, GError **error);

/* Refuses a module from before an upgrade. Its domains can be read and destroyed, but not covered. */
bool device_check_current(int device, GError **error);

/* Fills in the first domain whose id is at least @from, without its regions and extents. */
bool device_next(int device, uint64_t from, struct zebram_domain *info);

/* The id of the living domain @name, or 0. */
uint64_t device_find(int device, const char *name);

/* Destroys the domain @name if there is one. Sets errno if it fails. */
bool device_destroy(int device, const char *name);

/* Reports errno after a call that was to do @action, and is false. */
bool device_failed(const char *action, GError **error);

#endif
