// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Reed-Solomon encoder for SSSE3, which is all that many virtual CPUs offer. A byte shuffle
 * looks up 16 nibbles at once, so two shuffles multiply by a constant. The encoders use the
 * compiler's vector types, because the kernel has no intrinsics.
 */
#include "rs.h"

#define TARGET __attribute__((target("ssse3")))
#define VECTOR_LANES ZINT_RS_STRIP
#define VECTOR_GROUPS 1

#define LOW_NIBBLES 0x0f0f0f0f0f0f0f0fULL

typedef u64 vector __attribute__((vector_size(16), aligned(1), may_alias));

static __always_inline TARGET vector load(const u8 *row, size_t stride)
{
	return *(const vector *)row;
}

static __always_inline TARGET void store(u8 *row, vector bytes)
{
	*(vector *)row = bytes;
}

static __always_inline TARGET vector look_up(const u8 *table, vector nibbles)
{
	vector found = *(const vector *)table;

	__asm__("pshufb %1, %0" : "+x"(found) : "x"(nibbles));
	return found;
}

static __always_inline TARGET vector multiply(const struct zint_rs_factors *factors, size_t factor,
					      vector bytes)
{
	return look_up(factors->low[factor], bytes & LOW_NIBBLES) ^
	       look_up(factors->high[factor], bytes >> 4 & LOW_NIBBLES);
}

static __always_inline TARGET vector fold(vector bytes)
{
	return bytes;
}

#include "rs-encode.h"

TARGET void zint_rs_encode_ssse3(struct zint_coder *coder, const u8 *data, u8 *parity, size_t lanes)
{
	encode(coder, data, parity, lanes);
}
