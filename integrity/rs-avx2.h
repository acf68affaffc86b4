/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Vectors of 32 bytes for rs-encode.h. Most records have at most 16 lanes, so 32 lanes of one row
 * would leave a vector half empty. Each half holds a row of another group instead.
 */
#ifndef ZEBRAM_INTEGRITY_RS_AVX2_H
#define ZEBRAM_INTEGRITY_RS_AVX2_H

#include "rs.h"

#define TARGET __attribute__((target("avx2")))
#define VECTOR_LANES ZINT_RS_STRIP
#define VECTOR_GROUPS 2

typedef u64 vector __attribute__((vector_size(32), aligned(1), may_alias));
typedef u64 half_vector __attribute__((vector_size(16), aligned(1), may_alias));

static __always_inline TARGET vector load(const u8 *row, size_t stride)
{
	vector both;

	__asm__("vinserti128 $1, %2, %t1, %0"
		: "=x"(both)
		: "x"(*(const half_vector *)row), "m"(*(const half_vector *)(row + stride)));
	return both;
}

static __always_inline TARGET void store(u8 *row, vector bytes)
{
	__asm__("vmovdqu %x1, %0" : "=m"(*(half_vector *)row) : "x"(bytes));
}

static __always_inline TARGET vector fold(vector bytes)
{
	vector swapped;

	__asm__("vperm2i128 $1, %1, %1, %0" : "=x"(swapped) : "x"(bytes));
	return bytes ^ swapped;
}

#endif
