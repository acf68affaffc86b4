/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * AES-128-GCM by intel-ipsec-mb. OpenSSL 3.0 has no code for VAES, and its set-up for each request
 * is a large part of a short record's time. Keys, nonces and tags are as in backend.h.
 */
#ifndef ZEBRAM_INTEGRITY_GCM_H
#define ZEBRAM_INTEGRITY_GCM_H

#include "backend.h"

struct zint_gcm;

/* Returns -EOPNOTSUPP on a CPU that the library cannot use, such as one without AES-NI. */
int zint_gcm_create(struct zint_gcm **gcm, const u8 *key, const struct zint_allocator *allocator);
void zint_gcm_destroy(struct zint_gcm *gcm, const struct zint_allocator *allocator);

void zint_gcm_encrypt(struct zint_gcm *gcm, const u8 *iv, const void *in, void *out, size_t bytes,
		      u8 *tag);
/* Returns -EBADMSG if @tag does not match. */
int zint_gcm_decrypt(struct zint_gcm *gcm, const u8 *iv, const void *in, void *out, size_t bytes,
		     const u8 *tag);

#endif
