/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A domain for a QEMU that runs without libvirt, with its files under /run/zebram. */
#ifndef ZEBRAM_POOL_STANDALONE_H
#define ZEBRAM_POOL_STANDALONE_H

#include "pool/domain.h"

/*
 * Creates and mounts the domain, and returns QEMU's arguments, none of which
 * needs quoting. Its files are RAM of whole MiB, then ZEBRAM_AUX_FILE.
 */
GStrv standalone_create(const struct domain_request *request, uid_t uid, gid_t gid, GError **error);

/* Destroys any domain, and removes what standalone_create() made for it. */
bool standalone_destroy(const char *name, GError **error);

#endif
