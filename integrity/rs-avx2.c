// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Reed-Solomon encoder for AVX2. It multiplies as rs-ssse3.c does. Each half of a vector is
 * shuffled with a table of its own, which gives each group its own factor.
 */
#include "rs-avx2.h"

#define LOW_NIBBLES 0x0f0f0f0f0f0f0f0fULL

static __always_inline TARGET vector look_up(const u8 *tables, vector nibbles)
{
	vector found;

	__asm__("vpshufb %2, %1, %0" : "=x"(found) : "x"(*(const vector *)tables), "x"(nibbles));
	return found;
}

static __always_inline TARGET vector multiply(const struct zint_rs_factors *factors, size_t factor,
					      vector bytes)
{
	return look_up(factors->low[factor], bytes & LOW_NIBBLES) ^
	       look_up(factors->high[factor], bytes >> 4 & LOW_NIBBLES);
}

#include "rs-encode.h"

TARGET void zint_rs_encode_avx2(struct zint_coder *coder, const u8 *data, u8 *parity, size_t lanes)
{
	encode(coder, data, parity, lanes);
}
