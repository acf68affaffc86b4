// SPDX-License-Identifier: GPL-2.0-or-later
/* The Reed-Solomon encoder for any CPU, with a lane in each byte of a 64-bit word. */
#include "rs.h"

#define TARGET
#define VECTOR_LANES 8
#define VECTOR_GROUPS 1

#define LOWEST_BITS 0x0101010101010101ULL

typedef u64 vector __attribute__((aligned(1), may_alias));

static __always_inline vector load(const u8 *row, size_t stride)
{
	return *(const vector *)row;
}

static __always_inline void store(u8 *row, vector bytes)
{
	*(vector *)row = bytes;
}

/*
 * Adds up what each bit of a byte contributes. An integer multiplication copies that into all the
 * bytes which have the bit set, and cannot carry. This is too long to inline hundreds of times.
 */
static __attribute__((__noinline__)) vector multiply(const struct zint_rs_factors *factors,
						     size_t factor, vector bytes)
{
	vector product = 0;
	unsigned int bit;

#pragma GCC unroll 4
	for (bit = 0; bit < 4; bit++) {
		product ^= (bytes >> bit & LOWEST_BITS) * factors->low[factor][1U << bit];
		product ^= (bytes >> (bit + 4) & LOWEST_BITS) * factors->high[factor][1U << bit];
	}
	return product;
}

static __always_inline vector fold(vector bytes)
{
	return bytes;
}

#include "rs-encode.h"

void zint_rs_encode_words(struct zint_coder *coder, const u8 *data, u8 *parity, size_t lanes)
{
	encode(coder, data, parity, lanes);
}
