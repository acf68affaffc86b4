/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads what a domain's zebram-swapd reports. swapd/interface.h describes the contents. */
#ifndef ZEBRAM_POOL_SWAPD_H
#define ZEBRAM_POOL_SWAPD_H

#include "pool/snapshot.h"
#include "swapd/interface.h"

/* Whether @domain is that of a living VM with --swap host. */
bool swapd_serves(const struct domain *domain);

/*
 * The status of the server of such a @domain, to be freed with g_free(). Every flip that it holds
 * lies within the domain's region DOMAIN_GUARD_FILE. The call never blocks, whatever the server
 * has done. It fails if the server is not running, which is so for a moment as a VM starts or
 * stops.
 */
struct swapd_status *swapd_status_read(const struct domain *domain, GError **error);

/* The same for the file at @path, of a server that has @guard_bytes of guard memory. */
struct swapd_status *swapd_status_load(const char *path, uint64_t guard_bytes, GError **error);

#endif
