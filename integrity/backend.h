/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Compressors, hashes, ciphers and a decoder, which each platform takes from
 * its own libraries. One thread at a time uses each, with no spinlock held.
 * Only creation allocates. Errors are negative errno values.
 */
#ifndef ZEBRAM_INTEGRITY_BACKEND_H
#define ZEBRAM_INTEGRITY_BACKEND_H

#include "allocator.h"
#include "profile.h"

#define ZINT_KEY_SIZE 32 /* AES-128-XTS takes all of it, AES-128-GCM the first half */
#define ZINT_IV_SIZE 16	 /* the XTS tweak; GCM's nonce is the first 12 bytes */
#define ZINT_TAG_SIZE 12
#define ZINT_SHA256_SIZE 32

/* Room for any compressor's worst case, which lets lz4 skip its bounds checks. */
#define ZINT_COMPRESS_ROOM (ZINT_PAGE_SIZE + 128)

struct zint_backend;

/*
 * Prepares the stages that @profile names, or returns -EOPNOTSUPP. @profile
 * and @allocator outlive the backend; @key does not.
 */
int zint_backend_create(struct zint_backend **backend, const struct zint_profile *profile,
			const u8 *key, const struct zint_allocator *allocator);
void zint_backend_destroy(struct zint_backend *backend);

/* @out has ZINT_COMPRESS_ROOM bytes. Returns how many were used, or 0 to store the page raw. */
size_t zint_backend_compress(struct zint_backend *backend, const void *page, void *out);

/* Returns -EBADMSG unless @in gives exactly one page. Safe on any input. */
int zint_backend_decompress(struct zint_backend *backend, const void *in, size_t bytes, void *page);

int zint_backend_sha256(struct zint_backend *backend, const void *in, size_t bytes, u8 *digest);

/*
 * @in and @out are distinct, and lie in allocations of at most
 * ZINT_SMALL_ALLOC bytes; @iv and @tag may be on the stack. @bytes is from 16
 * to a page, and for XTS a multiple of 16. Only GCM uses @tag, with no
 * associated data; its decryption returns -EBADMSG if the tag does not match.
 */
int zint_backend_encrypt(struct zint_backend *backend, const u8 *iv, const void *in, void *out,
			 size_t bytes, u8 *tag);
int zint_backend_decrypt(struct zint_backend *backend, const u8 *iv, const void *in, void *out,
			 size_t bytes, const u8 *tag);

#define ZINT_RS_FIELD 0x11d /* the polynomial that defines GF(2^8) */
#define ZINT_RS_WORD_SIZE 255

struct zint_rs_decoder;

/* For a generator whose roots are the powers of 2 from 1 on. NULL without memory. */
struct zint_rs_decoder *zint_rs_decoder_create(unsigned int roots);
void zint_rs_decoder_destroy(struct zint_rs_decoder *decoder);

/* Turns @word, data and then parity, into the nearest code word. False if none is near. */
bool zint_rs_decode(struct zint_rs_decoder *decoder, u8 *word);

#endif
