// SPDX-License-Identifier: GPL-2.0-or-later
/* The stages of a record, from the kernel's compressors and its crypto API. */
#include <crypto/aead.h>
#include <crypto/aes.h>
#include <crypto/hash.h>
#include <crypto/skcipher.h>
#include <linux/lz4.h>
#include <linux/scatterlist.h>
#include <linux/zstd.h>

#include "backend.h"

#define ZSTD_LEVEL 1

/* Swap runs when memory is short, so drivers that allocate for each request will not do. */
#define NO_ALLOCATION CRYPTO_ALG_ALLOCATES_MEMORY

struct zint_backend {
	/* Copies, because the caller's may be on the stack, which a scatterlist cannot name. */
	u8 iv[ZINT_IV_SIZE];
	u8 tag[ZINT_TAG_SIZE];

	const struct zint_profile *profile;
	const struct zint_allocator *allocator;

	void *workspace; /* the compressor's */
	size_t workspace_bytes;
	zstd_parameters zstd_parameters;
	zstd_cctx *zstd_compressor;
	zstd_dctx *zstd_decompressor;

	struct crypto_shash *sha256;
	struct crypto_skcipher *xts;
	struct skcipher_request *xts_request;
	struct crypto_aead *gcm;
	struct aead_request *gcm_request;
	struct scatterlist sealed[2]; /* a body and @tag, which the AEAD interface wants after it */
	struct crypto_wait wait;
};

static int alloc_workspace(struct zint_backend *backend, size_t bytes)
{
	backend->workspace_bytes = bytes;
	backend->workspace = zint_alloc(backend->allocator, bytes);
	return backend->workspace ? 0 : -ENOMEM;
}

static int prepare_zstd(struct zint_backend *backend)
{
	size_t first, second = zstd_dctx_workspace_bound();

	backend->zstd_parameters = zstd_get_params(ZSTD_LEVEL, ZINT_PAGE_SIZE);
	first = ALIGN(zstd_cctx_workspace_bound(&backend->zstd_parameters.cParams), 64);
	if (alloc_workspace(backend, first + second))
		return -ENOMEM;
	backend->zstd_compressor = zstd_init_cctx(backend->workspace, first);
	backend->zstd_decompressor = zstd_init_dctx(backend->workspace + first, second);
	return backend->zstd_compressor && backend->zstd_decompressor ? 0 : -EOPNOTSUPP;
}

static int prepare_compression(struct zint_backend *backend)
{
	switch (backend->profile->compression) {
	case ZINT_COMPRESSION_LZ4:
		return alloc_workspace(backend, LZ4_MEM_COMPRESS);
	case ZINT_COMPRESSION_ZSTD:
		return prepare_zstd(backend);
	default:
		return 0;
	}
}

static int lookup_error(const void *transform)
{
	return PTR_ERR(transform) == -ENOENT ? -EOPNOTSUPP : PTR_ERR(transform);
}

static int prepare_check(struct zint_backend *backend)
{
	struct crypto_shash *sha256;

	if (backend->profile->check != ZINT_CHECK_SHA256)
		return 0;
	sha256 = crypto_alloc_shash("sha256", 0, 0);
	if (IS_ERR(sha256))
		return lookup_error(sha256);
	backend->sha256 = sha256;
	return 0;
}

static int prepare_xts(struct zint_backend *backend, const u8 *key)
{
	struct crypto_skcipher *xts = crypto_alloc_skcipher("xts(aes)", 0, NO_ALLOCATION);

	if (IS_ERR(xts))
		return lookup_error(xts);
	backend->xts = xts;
	backend->xts_request = skcipher_request_alloc(xts, GFP_KERNEL);
	if (!backend->xts_request)
		return -ENOMEM;
	skcipher_request_set_callback(backend->xts_request, CRYPTO_TFM_REQ_MAY_BACKLOG,
				      crypto_req_done, &backend->wait);
	return crypto_skcipher_setkey(xts, key, 2 * AES_KEYSIZE_128);
}

static int prepare_gcm(struct zint_backend *backend, const u8 *key)
{
	struct crypto_aead *gcm = crypto_alloc_aead("gcm(aes)", 0, NO_ALLOCATION);
	int err;

	if (IS_ERR(gcm))
		return lookup_error(gcm);
	backend->gcm = gcm;
	backend->gcm_request = aead_request_alloc(gcm, GFP_KERNEL);
	if (!backend->gcm_request)
		return -ENOMEM;
	aead_request_set_callback(backend->gcm_request, CRYPTO_TFM_REQ_MAY_BACKLOG, crypto_req_done,
				  &backend->wait);
	aead_request_set_ad(backend->gcm_request, 0);
	sg_init_table(backend->sealed, ARRAY_SIZE(backend->sealed));
	sg_set_buf(&backend->sealed[1], backend->tag, ZINT_TAG_SIZE);
	err = crypto_aead_setauthsize(gcm, ZINT_TAG_SIZE);
	if (err)
		return err;
	return crypto_aead_setkey(gcm, key, AES_KEYSIZE_128);
}

static int prepare_cipher(struct zint_backend *backend, const u8 *key)
{
	crypto_init_wait(&backend->wait);
	switch (backend->profile->cipher) {
	case ZINT_CIPHER_AES_XTS:
		return prepare_xts(backend, key);
	case ZINT_CIPHER_AES_GCM:
		return prepare_gcm(backend, key);
	default:
		return 0;
	}
}

int zint_backend_create(struct zint_backend **created, const struct zint_profile *profile,
			const u8 *key, const struct zint_allocator *allocator)
{
	struct zint_backend *backend = zint_alloc(allocator, sizeof(*backend));
	int err;

	if (!backend)
		return -ENOMEM;
	backend->profile = profile;
	backend->allocator = allocator;
	err = prepare_compression(backend);
	if (!err)
		err = prepare_check(backend);
	if (!err)
		err = prepare_cipher(backend, key);
	if (err)
		zint_backend_destroy(backend);
	else
		*created = backend;
	return err;
}

void zint_backend_destroy(struct zint_backend *backend)
{
	if (!backend)
		return;
	aead_request_free(backend->gcm_request);
	if (backend->gcm)
		crypto_free_aead(backend->gcm);
	skcipher_request_free(backend->xts_request);
	if (backend->xts)
		crypto_free_skcipher(backend->xts);
	if (backend->sha256)
		crypto_free_shash(backend->sha256);
	zint_free(backend->allocator, backend->workspace, backend->workspace_bytes);
	zint_free(backend->allocator, backend, sizeof(*backend));
}

size_t zint_backend_compress(struct zint_backend *backend, const void *page, void *out)
{
	size_t bytes;

	switch (backend->profile->compression) {
	case ZINT_COMPRESSION_LZ4:
		return LZ4_compress_default(page, out, ZINT_PAGE_SIZE, ZINT_COMPRESS_ROOM,
					    backend->workspace);
	case ZINT_COMPRESSION_ZSTD:
		bytes = zstd_compress_cctx(backend->zstd_compressor, out, ZINT_COMPRESS_ROOM, page,
					   ZINT_PAGE_SIZE, &backend->zstd_parameters);
		return zstd_is_error(bytes) ? 0 : bytes;
	default:
		return 0;
	}
}

int zint_backend_decompress(struct zint_backend *backend, const void *in, size_t bytes, void *page)
{
	size_t produced = 0;

	if (backend->profile->compression == ZINT_COMPRESSION_LZ4)
		produced = LZ4_decompress_safe(in, page, bytes, ZINT_PAGE_SIZE);
	else if (backend->profile->compression == ZINT_COMPRESSION_ZSTD)
		produced = zstd_decompress_dctx(backend->zstd_decompressor, page, ZINT_PAGE_SIZE,
						in, bytes);
	return produced == ZINT_PAGE_SIZE ? 0 : -EBADMSG;
}

int zint_backend_sha256(struct zint_backend *backend, const void *in, size_t bytes, u8 *digest)
{
	return crypto_shash_tfm_digest(backend->sha256, in, bytes, digest);
}

static int run_xts(struct zint_backend *backend, bool encrypt, const void *in, void *out,
		   size_t bytes)
{
	struct skcipher_request *request = backend->xts_request;
	struct scatterlist from, to;

	sg_init_one(&from, in, bytes);
	sg_init_one(&to, out, bytes);
	skcipher_request_set_crypt(request, &from, &to, bytes, backend->iv);
	return crypto_wait_req(encrypt ? crypto_skcipher_encrypt(request)
				       : crypto_skcipher_decrypt(request),
			       &backend->wait);
}

static int encrypt_gcm(struct zint_backend *backend, const void *in, void *out, size_t bytes)
{
	struct aead_request *request = backend->gcm_request;
	struct scatterlist plain;

	sg_init_one(&plain, in, bytes);
	sg_set_buf(&backend->sealed[0], out, bytes);
	aead_request_set_crypt(request, &plain, backend->sealed, bytes, backend->iv);
	return crypto_wait_req(crypto_aead_encrypt(request), &backend->wait);
}

static int decrypt_gcm(struct zint_backend *backend, const void *in, void *out, size_t bytes)
{
	struct aead_request *request = backend->gcm_request;
	struct scatterlist plain;

	sg_set_buf(&backend->sealed[0], in, bytes);
	sg_init_one(&plain, out, bytes);
	aead_request_set_crypt(request, backend->sealed, &plain, bytes + ZINT_TAG_SIZE,
			       backend->iv);
	return crypto_wait_req(crypto_aead_decrypt(request), &backend->wait);
}

int zint_backend_encrypt(struct zint_backend *backend, const u8 *iv, const void *in, void *out,
			 size_t bytes, u8 *tag)
{
	int err;

	memcpy(backend->iv, iv, ZINT_IV_SIZE);
	if (backend->xts)
		return run_xts(backend, true, in, out, bytes);
	err = encrypt_gcm(backend, in, out, bytes);
	memcpy(tag, backend->tag, ZINT_TAG_SIZE);
	return err;
}

int zint_backend_decrypt(struct zint_backend *backend, const u8 *iv, const void *in, void *out,
			 size_t bytes, const u8 *tag)
{
	memcpy(backend->iv, iv, ZINT_IV_SIZE);
	if (backend->xts)
		return run_xts(backend, false, in, out, bytes);
	memcpy(backend->tag, tag, ZINT_TAG_SIZE);
	return decrypt_gcm(backend, in, out, bytes);
}
