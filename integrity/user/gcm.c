// SPDX-License-Identifier: GPL-2.0-or-later
#include <intel-ipsec-mb.h>
#include <openssl/crypto.h>

#include "gcm.h"

struct zint_gcm {
	struct gcm_key_data key __aligned(64);
	struct gcm_context_data context;
	IMB_MGR *manager; /* on the heap: it only names the functions that suit this CPU */
};

/*
 * The library would choose for itself, but it knows nothing of plat_mask_cpu(). It uses VAES only
 * on CPUs that have GFNI too, so that is the feature to ask for.
 */
static int create_manager(struct zint_gcm *gcm)
{
	gcm->manager = alloc_mb_mgr(plat_has_gfni() ? 0 : IMB_FLAG_GFNI_OFF);
	if (!gcm->manager)
		return -ENOMEM;
	if (!plat_has_ssse3() || (gcm->manager->features & IMB_CPUFLAGS_SSE) != IMB_CPUFLAGS_SSE)
		return -EOPNOTSUPP;

	if (plat_has_gfni() && __builtin_cpu_supports("avx512f"))
		init_mb_mgr_avx512(gcm->manager);
	else if (plat_has_avx2())
		init_mb_mgr_avx2(gcm->manager);
	else
		init_mb_mgr_sse(gcm->manager);
	return imb_get_errno(gcm->manager) ? -EOPNOTSUPP : 0;
}

int zint_gcm_create(struct zint_gcm **out, const u8 *key, const struct zint_allocator *allocator)
{
	struct zint_gcm *gcm = zint_alloc(allocator, sizeof(*gcm));
	int err;

	if (!gcm)
		return -ENOMEM;
	err = create_manager(gcm);
	if (err) {
		zint_gcm_destroy(gcm, allocator);
		return err;
	}
	IMB_AES128_GCM_PRE(gcm->manager, key, &gcm->key);
	*out = gcm;
	return 0;
}

void zint_gcm_destroy(struct zint_gcm *gcm, const struct zint_allocator *allocator)
{
	if (gcm->manager)
		free_mb_mgr(gcm->manager);
	OPENSSL_cleanse(gcm, sizeof(*gcm));
	zint_free(allocator, gcm, sizeof(*gcm));
}

void zint_gcm_encrypt(struct zint_gcm *gcm, const u8 *iv, const void *in, void *out, size_t bytes,
		      u8 *tag)
{
	IMB_AES128_GCM_ENC(gcm->manager, &gcm->key, &gcm->context, out, in, bytes, iv, NULL, 0, tag,
			   ZINT_TAG_SIZE);
}

int zint_gcm_decrypt(struct zint_gcm *gcm, const u8 *iv, const void *in, void *out, size_t bytes,
		     const u8 *tag)
{
	u8 found[ZINT_TAG_SIZE] = { 0 };

	/* The library computes the tag, and leaves it to us to compare. */
	IMB_AES128_GCM_DEC(gcm->manager, &gcm->key, &gcm->context, out, in, bytes, iv, NULL, 0,
			   found, ZINT_TAG_SIZE);
	return CRYPTO_memcmp(found, tag, ZINT_TAG_SIZE) ? -EBADMSG : 0;
}
