/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns a page into a record, which may lie in memory that flips bits, and a
 * seal, which must not. A record is a body and its parity, with no header:
 * all that says how to read it is in the seal.
 */
#ifndef ZEBRAM_INTEGRITY_RECORD_H
#define ZEBRAM_INTEGRITY_RECORD_H

#include "backend.h"
#include "parity.h"

#define ZINT_RECORD_MAX (ZINT_PAGE_SIZE + ZINT_PARITY_MAX)

struct zint_seal {
	u64 counter; /* tells this record from all others */
	u32 slot;
	u16 length; /* after compression; ZINT_PAGE_SIZE if the page is stored raw */
	union {
		u8 check[ZINT_SHA256_SIZE];
		struct {
			u8 tag[ZINT_TAG_SIZE];
			u32 salt; /* with @counter and @slot, the nonce */
		};
	};
};

/* One thread's working memory. */
struct zint_codec {
	u8 plain[ZINT_COMPRESS_ROOM] __aligned(64);
	u8 buffer[ZINT_PARITY_LEAD + ZINT_RECORD_MAX] __aligned(64);
	u8 *record; /* in @buffer, after the zeros that parity needs */
	const struct zint_profile *profile;
	const struct zint_allocator *allocator;
	struct zint_backend *backend;
	struct zint_coder *coder;
	u32 next_salt;
};

/* The size of the record for a seal's @length. */
size_t zint_record_size(const struct zint_profile *profile, size_t length);

/* How much of a seal's check is in use. */
size_t zint_check_size(const struct zint_profile *profile);

/* Arguments as for zint_backend_create(). Stages that do not go together give -EINVAL. */
int zint_codec_create(struct zint_codec **codec, const struct zint_profile *profile, const u8 *key,
		      const struct zint_allocator *allocator);
void zint_codec_destroy(struct zint_codec *codec);

/*
 * Builds codec->record, and completes @seal. The caller has set its slot, and
 * a counter that it never gave before; that may come back changed.
 */
int zint_encode(struct zint_codec *codec, const void *page, struct zint_seal *seal);

/*
 * Reads codec->record into @page. Returns the number of bits repaired, with
 * the record restored, or -EBADMSG if it is not the one that @seal describes.
 */
int zint_decode(struct zint_codec *codec, const struct zint_seal *seal, void *page);

/* As zint_decode(), but gives no page, and also finds flips that lie only in the parity. */
int zint_verify(struct zint_codec *codec, const struct zint_seal *seal);

#endif
