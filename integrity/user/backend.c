// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The backend on liblz4, libzstd, gcm.c and OpenSSL. Working memory comes from
 * the caller's allocator, except OpenSSL's cipher contexts, which hold the key:
 * a program whose heap is not trusted calls CRYPTO_set_mem_functions() first.
 */

/* SHA256_Init() works in our memory, where EVP_DigestInit() allocates for every digest. */
#define OPENSSL_API_COMPAT 10101
#define ZSTD_STATIC_LINKING_ONLY

#include <lz4.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <zstd.h>

#include "gcm.h"

#define ZSTD_LEVEL 1

struct zint_backend {
	const struct zint_profile *profile;
	const struct zint_allocator *allocator;
	void *workspace; /* the compressor's */
	size_t workspace_bytes;
	ZSTD_CCtx *zstd_in;
	ZSTD_DCtx *zstd_out;
	struct zint_gcm *gcm; /* if it is NULL, OpenSSL runs the cipher */
	EVP_CIPHER_CTX *encrypt;
	EVP_CIPHER_CTX *decrypt;
	SHA256_CTX sha256;
};

static int alloc_workspace(struct zint_backend *backend, size_t bytes)
{
	backend->workspace_bytes = bytes;
	backend->workspace = zint_alloc(backend->allocator, bytes);
	return backend->workspace ? 0 : -ENOMEM;
}

static int prepare_zstd(struct zint_backend *backend)
{
	ZSTD_compressionParameters parameters = ZSTD_getCParams(ZSTD_LEVEL, ZINT_PAGE_SIZE, 0);
	size_t in = DIV_ROUND_UP(ZSTD_estimateCCtxSize_usingCParams(parameters), 64) * 64;
	size_t out = ZSTD_estimateDCtxSize();
	int err = alloc_workspace(backend, in + out);

	if (err)
		return err;
	backend->zstd_in = ZSTD_initStaticCCtx(backend->workspace, in);
	backend->zstd_out = ZSTD_initStaticDCtx((u8 *)backend->workspace + in, out);
	return backend->zstd_in && backend->zstd_out ? 0 : -EOPNOTSUPP;
}

static int prepare_compressor(struct zint_backend *backend)
{
	switch (backend->profile->compression) {
	case ZINT_COMPRESSION_LZ4:
		return alloc_workspace(backend, LZ4_sizeofState());
	case ZINT_COMPRESSION_ZSTD:
		return prepare_zstd(backend);
	default:
		return 0;
	}
}

static bool is_gcm(const struct zint_backend *backend)
{
	return backend->profile->cipher == ZINT_CIPHER_AES_GCM;
}

static int prepare_cipher(struct zint_backend *backend, const u8 *key)
{
	const EVP_CIPHER *cipher;

	if (backend->profile->cipher == ZINT_CIPHER_NONE)
		return 0;

	if (is_gcm(backend)) {
		int err = zint_gcm_create(&backend->gcm, key, backend->allocator);

		if (err != -EOPNOTSUPP)
			return err;
	}

	cipher = is_gcm(backend) ? EVP_aes_128_gcm() : EVP_aes_128_xts();
	backend->encrypt = EVP_CIPHER_CTX_new();
	backend->decrypt = EVP_CIPHER_CTX_new();
	if (!backend->encrypt || !backend->decrypt)
		return -ENOMEM;
	if (!EVP_EncryptInit_ex(backend->encrypt, cipher, NULL, key, NULL) ||
	    !EVP_DecryptInit_ex(backend->decrypt, cipher, NULL, key, NULL))
		return -EOPNOTSUPP;
	return 0;
}

int zint_backend_create(struct zint_backend **out, const struct zint_profile *profile,
			const u8 *key, const struct zint_allocator *allocator)
{
	struct zint_backend *backend = zint_alloc(allocator, sizeof(*backend));
	int err;

	if (!backend)
		return -ENOMEM;
	backend->profile = profile;
	backend->allocator = allocator;

	err = prepare_compressor(backend);
	if (!err)
		err = prepare_cipher(backend, key);
	if (err) {
		zint_backend_destroy(backend);
		return err;
	}
	*out = backend;
	return 0;
}

void zint_backend_destroy(struct zint_backend *backend)
{
	if (backend->gcm)
		zint_gcm_destroy(backend->gcm, backend->allocator);
	EVP_CIPHER_CTX_free(backend->encrypt);
	EVP_CIPHER_CTX_free(backend->decrypt);
	zint_free(backend->allocator, backend->workspace, backend->workspace_bytes);
	zint_free(backend->allocator, backend, sizeof(*backend));
}

size_t zint_backend_compress(struct zint_backend *backend, const void *page, void *out)
{
	size_t bytes;

	if (backend->profile->compression == ZINT_COMPRESSION_LZ4)
		return LZ4_compress_fast_extState(backend->workspace, page, out, ZINT_PAGE_SIZE,
						  ZINT_COMPRESS_ROOM, 1);

	bytes = ZSTD_compressCCtx(backend->zstd_in, out, ZINT_COMPRESS_ROOM, page, ZINT_PAGE_SIZE,
				  ZSTD_LEVEL);
	return ZSTD_isError(bytes) ? 0 : bytes;
}

int zint_backend_decompress(struct zint_backend *backend, const void *in, size_t bytes, void *page)
{
	size_t made;

	if (backend->profile->compression == ZINT_COMPRESSION_LZ4)
		made = LZ4_decompress_safe(in, page, bytes, ZINT_PAGE_SIZE);
	else
		made = ZSTD_decompressDCtx(backend->zstd_out, page, ZINT_PAGE_SIZE, in, bytes);
	return made == ZINT_PAGE_SIZE ? 0 : -EBADMSG;
}

int zint_backend_sha256(struct zint_backend *backend, const void *in, size_t bytes, u8 *digest)
{
	SHA256_CTX *state = &backend->sha256;

	if (!SHA256_Init(state) || !SHA256_Update(state, in, bytes) || !SHA256_Final(digest, state))
		return -EIO;
	return 0;
}

static bool run_cipher(EVP_CIPHER_CTX *context, const u8 *iv, const u8 *in, u8 *out, size_t bytes)
{
	int made;

	return EVP_CipherInit_ex(context, NULL, NULL, NULL, iv, -1) &&
	       EVP_CipherUpdate(context, out, &made, in, bytes) &&
	       EVP_CipherFinal_ex(context, out + made, &made);
}

/* This is quicker than EVP_CIPHER_CTX_ctrl(), by enough to matter for a short record. */
#define TAG_PARAMETERS(tag)                                                                        \
	((OSSL_PARAM[]){ OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, tag, ZINT_TAG_SIZE),  \
			 OSSL_PARAM_END })

int zint_backend_encrypt(struct zint_backend *backend, const u8 *iv, const void *in, void *out,
			 size_t bytes, u8 *tag)
{
	if (backend->gcm) {
		zint_gcm_encrypt(backend->gcm, iv, in, out, bytes, tag);
		return 0;
	}
	if (!run_cipher(backend->encrypt, iv, in, out, bytes))
		return -EIO;
	if (is_gcm(backend) && !EVP_CIPHER_CTX_get_params(backend->encrypt, TAG_PARAMETERS(tag)))
		return -EIO;
	return 0;
}

int zint_backend_decrypt(struct zint_backend *backend, const u8 *iv, const void *in, void *out,
			 size_t bytes, const u8 *tag)
{
	if (backend->gcm)
		return zint_gcm_decrypt(backend->gcm, iv, in, out, bytes, tag);
	if (is_gcm(backend) &&
	    !EVP_CIPHER_CTX_set_params(backend->decrypt, TAG_PARAMETERS((void *)tag)))
		return -EIO;
	return run_cipher(backend->decrypt, iv, in, out, bytes) ? 0 : -EBADMSG;
}
