/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The Reed-Solomon encoder, which each instruction set compiles for itself.
 *
 * Take a group of rows, as many as the code has roots, and find the polynomial that has each row's
 * byte as its value at the row's point. A lane is a code word exactly if the polynomials of all its
 * groups add up to zero. So the encoder adds up those of the data, and evaluates the sum at the
 * points of the parity.
 *
 * The points of a group differ only in their low bits, which lets both steps use the additive FFT
 * of Lin, Chung and Han. With 16 roots that takes about two multiplications for each byte, where
 * long division by the generator takes at least eight.
 *
 * The file that includes this one defines:
 *
 *   TARGET         the attribute that enables its instructions;
 *   vector         a type that holds VECTOR_LANES bytes from each of VECTOR_GROUPS groups;
 *   load()         which reads a row, and the same row of the group that is @stride bytes on;
 *   store()        which writes the first group's row;
 *   multiply()     which multiplies the first group by a factor, and the second by the next one;
 *   fold()         which adds the second group to the first.
 */
#ifndef ZEBRAM_INTEGRITY_RS_ENCODE_H
#define ZEBRAM_INTEGRITY_RS_ENCODE_H

#include "rs.h"

/*
 * The lowest three levels of the transform work on this many rows at a time, in registers. With
 * more, the compiler runs out of registers and takes kilobytes of the kernel's stack.
 */
#define BATCH 8
#define UNROLLED _Pragma("GCC unroll 8")

/* A part of a group, with the factor of its first row. */
struct block {
	vector *rows;
	const struct zint_rs_factors *factors;
	size_t factor;
};

/*
 * One step of interpolation. The @half rows from @first on, and as many after them, each hold the
 * coefficients of a polynomial. They become those of the one that has the values of both.
 */
static __always_inline TARGET void merge(struct block block, size_t first, size_t half)
{
	vector *lower = block.rows + first, *upper = lower + half;
	size_t factor = block.factor + (first + half) * ZINT_RS_FACTOR_STEP, i;

	UNROLLED
	for (i = 0; i < half; i++) {
		vector sum = lower[i] ^ upper[i];

		lower[i] ^= multiply(block.factors, factor, sum);
		upper[i] = sum;
	}
}

/* One step of evaluation, which undoes merge(). */
static __always_inline TARGET void split(struct block block, size_t first, size_t half)
{
	vector *lower = block.rows + first, *upper = lower + half;
	size_t factor = block.factor + (first + half) * ZINT_RS_FACTOR_STEP, i;

	UNROLLED
	for (i = 0; i < half; i++) {
		vector value = lower[i] ^ multiply(block.factors, factor, upper[i]);

		lower[i] = value;
		upper[i] ^= value;
	}
}

/* Reads the BATCH rows of @group from @first on, and merges them. @data is the group's first row. */
static __always_inline TARGET void read_batch(struct block group, size_t first, const u8 *data,
					      size_t lanes, size_t roots)
{
	vector rows[BATCH];
	struct block batch = { rows, group.factors, group.factor + first * ZINT_RS_FACTOR_STEP };
	size_t i;

	UNROLLED
	for (i = 0; i < BATCH; i++)
		rows[i] = load(data + (first + i) * lanes, roots * lanes);
	merge(batch, 0, 1);
	merge(batch, 2, 1);
	merge(batch, 0, 2);
	merge(batch, 4, 1);
	merge(batch, 6, 1);
	merge(batch, 4, 2);
	merge(batch, 0, 4);
	UNROLLED
	for (i = 0; i < BATCH; i++)
		group.rows[first + i] = rows[i];
}

/* The reverse of read_batch(). */
static __always_inline TARGET void write_batch(struct block group, size_t first, u8 *parity,
					       size_t lanes)
{
	vector rows[BATCH];
	struct block batch = { rows, group.factors, group.factor + first * ZINT_RS_FACTOR_STEP };
	size_t i;

	UNROLLED
	for (i = 0; i < BATCH; i++)
		rows[i] = group.rows[first + i];
	split(batch, 0, 4);
	split(batch, 0, 2);
	split(batch, 0, 1);
	split(batch, 2, 1);
	split(batch, 4, 2);
	split(batch, 4, 1);
	split(batch, 6, 1);
	UNROLLED
	for (i = 0; i < BATCH; i++)
		store(parity + (first + i) * lanes, rows[i]);
}

/* Leaves the coefficients for the group at @data in @group's rows. */
static __always_inline TARGET void interpolate(struct block group, const u8 *data, size_t lanes,
					       size_t roots)
{
	size_t first, half;

	for (first = 0; first < roots; first += BATCH)
		read_batch(group, first, data, lanes, roots);
	for (half = BATCH; half < roots; half *= 2)
		for (first = 0; first < roots; first += 2 * half)
			merge(group, first, half);
}

/* Writes the values of the polynomial whose coefficients are in @group's rows. */
static __always_inline TARGET void evaluate(struct block group, u8 *parity, size_t lanes,
					    size_t roots)
{
	size_t first, half;

	for (half = roots / 2; half >= BATCH; half /= 2)
		for (first = 0; first < roots; first += 2 * half)
			split(group, first, half);
	for (first = 0; first < roots; first += BATCH)
		write_batch(group, first, parity, lanes);
}

/* Encodes the VECTOR_LANES lanes that begin at @data and @parity. */
static __always_inline TARGET void encode_strip(struct zint_coder *coder, const u8 *data,
						u8 *parity, size_t lanes, size_t roots)
{
	struct block group = { .rows = (vector *)coder->rows, .factors = &coder->factors };
	vector *sums = (vector *)coder->sums;
	size_t number, i;

	UNROLLED
	for (i = 0; i < roots; i++)
		sums[i] = (vector){ 0 };

	for (number = 0; number * roots < ZINT_RS_DATA_ROWS; number += VECTOR_GROUPS) {
		group.factor = zint_rs_first_factor(roots, number);
		interpolate(group, data + number * roots * lanes, lanes, roots);
		UNROLLED
		for (i = 0; i < roots; i++)
			sums[i] ^= group.rows[i];
	}

	UNROLLED
	for (i = 0; i < roots; i++)
		group.rows[i] = fold(sums[i]);
	group.factor = zint_rs_first_factor(roots, number);
	evaluate(group, parity, lanes, roots);
}

/*
 * The last strip may be wider than the lanes that are left, and then spills into the first lanes of
 * the next row. Going from the last strip to the first overwrites that with the right bytes.
 */
static __always_inline TARGET void encode(struct zint_coder *coder, const u8 *data, u8 *parity,
					  size_t lanes)
{
	size_t strip = DIV_ROUND_UP(lanes, VECTOR_LANES);

	while (strip--) {
		size_t lane = strip * VECTOR_LANES;

		/* The default profile gets a copy in which the compiler knows every bound. */
		if (coder->roots == 16)
			encode_strip(coder, data + lane, parity + lane, lanes, 16);
		else
			encode_strip(coder, data + lane, parity + lane, lanes, coder->roots);
	}
}

#endif
