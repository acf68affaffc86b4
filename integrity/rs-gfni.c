// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Reed-Solomon encoder for AVX2 with GFNI. That extension's own multiplication works in another
 * field. But a constant factor is a linear map of a byte's bits, which one instruction applies.
 */
#include "rs-avx2.h"

static __always_inline TARGET vector multiply(const struct zint_rs_factors *factors, size_t factor,
					      vector bytes)
{
	vector product;

	__asm__("vgf2p8affineqb $0, %2, %1, %0"
		: "=x"(product)
		: "x"(bytes), "xm"(*(const vector *)factors->matrix[factor]));
	return product;
}

#include "rs-encode.h"

TARGET void zint_rs_encode_gfni(struct zint_coder *coder, const u8 *data, u8 *parity, size_t lanes)
{
	encode(coder, data, parity, lanes);
}
