// SPDX-License-Identifier: GPL-2.0-or-later
#include "record.h"

/* Bodies are padded with zeros to whole cipher blocks. */
#define BLOCK 16

static size_t body_size(size_t length)
{
	return DIV_ROUND_UP(length, BLOCK) * BLOCK;
}

size_t zint_record_size(const struct zint_profile *profile, size_t length)
{
	size_t body = body_size(length);

	return body + zint_parity_size(profile->parity, body);
}

size_t zint_check_size(const struct zint_profile *profile)
{
	switch (profile->check) {
	case ZINT_CHECK_SHA256:
		return ZINT_SHA256_SIZE;
	case ZINT_CHECK_GCM_TAG:
		return ZINT_TAG_SIZE + sizeof(u32); /* and the salt */
	default:
		return 0;
	}
}

int zint_codec_create(struct zint_codec **out, const struct zint_profile *profile, const u8 *key,
		      const struct zint_allocator *allocator)
{
	struct zint_codec *codec;
	int err;

	_Static_assert(sizeof(*codec) <= ZINT_SMALL_ALLOC, "ciphers need contiguous buffers");

	if ((profile->cipher == ZINT_CIPHER_AES_GCM) != (profile->check == ZINT_CHECK_GCM_TAG))
		return -EINVAL;

	codec = zint_alloc(allocator, sizeof(*codec));
	if (!codec)
		return -ENOMEM;
	codec->record = codec->buffer + ZINT_PARITY_LEAD;
	codec->profile = profile;
	codec->allocator = allocator;

	err = zint_backend_create(&codec->backend, profile, key, allocator);
	if (!err && profile->parity && profile->parity->create)
		err = profile->parity->create(&codec->coder, profile->parity, allocator);
	if (err) {
		zint_codec_destroy(codec);
		return err;
	}
	*out = codec;
	return 0;
}

void zint_codec_destroy(struct zint_codec *codec)
{
	const struct zint_allocator *allocator;

	if (!codec)
		return;
	allocator = codec->allocator;
	if (codec->coder)
		codec->profile->parity->destroy(codec->coder, allocator);
	if (codec->backend)
		zint_backend_destroy(codec->backend);
	plat_wipe(codec, sizeof(*codec));
	zint_free(allocator, codec, sizeof(*codec));
}

/* Without a cipher the body is the plain text, and needs no buffer of its own. */
static u8 *plain_text(struct zint_codec *codec)
{
	return codec->profile->cipher == ZINT_CIPHER_NONE ? codec->record : codec->plain;
}

/*
 * A VM can be cloned or reverted between any two instructions, key and counters
 * included, and is told late or never. So each nonce takes bits that were in no
 * snapshot. They are drawn once the plain text is fixed: two copies that share
 * a draw also share the text, and make the same record. Half of a draw serves
 * again in the next nonce, which makes all 96 bits random at the price of 64.
 */
static void freshen_nonce(struct zint_codec *codec, struct zint_seal *seal)
{
	u64 fresh = plat_fresh_bits();

	seal->counter ^= fresh;
	seal->salt = codec->next_salt;
	codec->next_salt = fresh;
}

static void make_iv(const struct zint_codec *codec, u8 *iv, const struct zint_seal *seal)
{
	u32 place = seal->slot ^ (codec->profile->cipher == ZINT_CIPHER_AES_GCM ? seal->salt : 0);

	memset(iv, 0, ZINT_IV_SIZE);
	memcpy(iv, &seal->counter, sizeof(seal->counter));
	memcpy(iv + sizeof(seal->counter), &place, sizeof(place));
}

static size_t compress(struct zint_codec *codec, const void *page, u8 *out)
{
	size_t length = 0;

	if (codec->profile->compression != ZINT_COMPRESSION_NONE)
		length = zint_backend_compress(codec->backend, page, out);
	if (!length || body_size(length) >= ZINT_PAGE_SIZE) {
		memcpy(out, page, ZINT_PAGE_SIZE);
		return ZINT_PAGE_SIZE;
	}
	memset(out + length, 0, body_size(length) - length);
	return length;
}

static int seal_body(struct zint_codec *codec, struct zint_seal *seal)
{
	size_t body = body_size(seal->length);
	u8 iv[ZINT_IV_SIZE];
	int err = 0;

	if (codec->profile->cipher != ZINT_CIPHER_NONE) {
		if (codec->profile->cipher == ZINT_CIPHER_AES_GCM)
			freshen_nonce(codec, seal);
		make_iv(codec, iv, seal);
		err = zint_backend_encrypt(codec->backend, iv, codec->plain, codec->record, body,
					   seal->tag);
	}
	if (!err && codec->profile->check == ZINT_CHECK_SHA256)
		err = zint_backend_sha256(codec->backend, codec->record, body, seal->check);
	return err;
}

/*
 * Checks and decrypts the body. Returns -EBADMSG unless it is exactly the one that @seal describes.
 * The record is left unchanged, so that a repair can follow.
 */
static int open_body(struct zint_codec *codec, const struct zint_seal *seal)
{
	size_t body = body_size(seal->length);
	u8 digest[ZINT_SHA256_SIZE];
	u8 iv[ZINT_IV_SIZE];
	int err;

	if (codec->profile->check == ZINT_CHECK_SHA256) {
		err = zint_backend_sha256(codec->backend, codec->record, body, digest);
		if (err)
			return err;
		if (memcmp(digest, seal->check, sizeof(digest)) != 0)
			return -EBADMSG;
	}
	if (codec->profile->cipher == ZINT_CIPHER_NONE)
		return 0;
	make_iv(codec, iv, seal);
	return zint_backend_decrypt(codec->backend, iv, codec->record, codec->plain, body,
				    seal->tag);
}

static int open_with_repair(struct zint_codec *codec, const struct zint_seal *seal)
{
	const struct zint_parity *parity = codec->profile->parity;
	size_t body = body_size(seal->length);
	unsigned int bits;
	int err;

	if (!parity || !codec->profile->parity_first) {
		err = open_body(codec, seal);
		if (!parity || err != -EBADMSG)
			return err;
	}

	bits = parity->repair(codec->coder, codec->record, body);
	err = open_body(codec, seal);
	if (err)
		return err;
	if (bits)
		parity->encode(codec->coder, codec->record, body);
	return bits;
}

int zint_encode(struct zint_codec *codec, const void *page, struct zint_seal *seal)
{
	int err;

	seal->length = compress(codec, page, plain_text(codec));
	err = seal_body(codec, seal);
	if (!err && codec->profile->parity)
		codec->profile->parity->encode(codec->coder, codec->record,
					       body_size(seal->length));
	return err;
}

int zint_decode(struct zint_codec *codec, const struct zint_seal *seal, void *page)
{
	int bits = open_with_repair(codec, seal);
	int err = 0;

	if (bits < 0)
		return bits;
	if (seal->length == ZINT_PAGE_SIZE)
		memcpy(page, plain_text(codec), ZINT_PAGE_SIZE);
	else
		err = zint_backend_decompress(codec->backend, plain_text(codec), seal->length,
					      page);
	return err ? err : bits;
}

/*
 * Flips in the parity do not fail the body's check. Given a body that has passed, this computes the
 * parity again and returns how many of its bits had flipped.
 */
static unsigned int renew_parity(struct zint_codec *codec, size_t body)
{
	const struct zint_parity *parity = codec->profile->parity;
	size_t i, bytes = zint_parity_size(parity, body);
	const u8 *renewed = codec->record + body;
	unsigned int bits = 0;

	memcpy(codec->plain, renewed, bytes);
	parity->encode(codec->coder, codec->record, body);
	if (!memcmp(codec->plain, renewed, bytes))
		return 0;
	for (i = 0; i < bytes; i++)
		bits += hweight32(codec->plain[i] ^ renewed[i]);
	return bits;
}

int zint_verify(struct zint_codec *codec, const struct zint_seal *seal)
{
	int bits = open_with_repair(codec, seal);

	if (bits || !codec->profile->parity)
		return bits;
	return renew_parity(codec, body_size(seal->length));
}
