// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reed-Solomon parity. Every write encodes, so that is done here, on many lanes
 * at once. Only damage needs decoding, which is left to the platform's library.
 */
#include "rs.h"

static u8 multiply(unsigned int a, unsigned int b)
{
	unsigned int product = 0;

	for (; b; b >>= 1) {
		if (b & 1)
			product ^= a;
		a = (a << 1) ^ (a & 0x80 ? ZINT_RS_FIELD : 0);
	}
	return product;
}

/* Tries every quotient, which is quick enough for making tables. @divisor is not 0. */
static u8 divide(u8 dividend, u8 divisor)
{
	u8 quotient = 0;

	while (multiply(quotient, divisor) != dividend)
		quotient++;
	return quotient;
}

/* The value at @point of the polynomial whose roots are the elements below @count. */
static u8 vanishing(unsigned int count, unsigned int point)
{
	unsigned int root;
	u8 value = 1;

	for (root = 0; root < count; root++)
		value = multiply(value, point ^ root);
	return value;
}

/*
 * The transform's factor for the block whose upper half begins at @point. Blocks are aligned, so
 * the lowest bit that is set in @point gives the size of a half.
 */
static u8 block_factor(unsigned int point)
{
	unsigned int half = point & -point;

	return divide(vanishing(half, point - half), vanishing(half, half));
}

/* As GFNI takes it: byte 7 - i says which bits of a byte add up to bit i of the product. */
static u64 bit_matrix(u8 value)
{
	unsigned int from, to;
	u64 matrix = 0;

	for (from = 0; from < 8; from++) {
		u8 product = multiply(value, 1U << from);

		for (to = 0; to < 8; to++)
			matrix |= (u64)(product >> to & 1) << (8 * (7 - to) + from);
	}
	return matrix;
}

static void set_factor(struct zint_rs_factors *factors, size_t factor, u8 value)
{
	unsigned int nibble;

	for (nibble = 0; nibble < 16; nibble++) {
		factors->low[factor][nibble] = multiply(value, nibble);
		factors->high[factor][nibble] = multiply(value, nibble << 4);
	}
	factors->matrix[factor][0] = bit_matrix(value);
	factors->matrix[factor][1] = factors->matrix[factor][0];
}

static void make_factors(struct zint_coder *coder)
{
	size_t roots = coder->roots, group, row;

	for (group = 0; group <= ZINT_RS_DATA_ROWS / roots; group++) {
		size_t first = zint_rs_first_factor(roots, group);

		/* The first row of a group begins no upper half, and needs no factor. */
		for (row = 1; row < roots; row++)
			set_factor(&coder->factors, first + row * ZINT_RS_FACTOR_STEP,
				   block_factor(roots + group * roots + row));
	}
}

/* A decoder takes the last byte of a word for the point 1, the one before it for 2, then 4... */
static void make_places(struct zint_coder *coder)
{
	unsigned int place = ZINT_RS_WORD_SIZE, point;

	for (point = 1; place--; point = multiply(point, 2))
		if (point >= coder->roots && point - coder->roots < ARRAY_SIZE(coder->places))
			coder->places[point - coder->roots] = place;
}

static zint_rs_encoder *best_vector_encoder(void)
{
	if (plat_has_gfni())
		return zint_rs_encode_gfni;
	if (plat_has_avx2())
		return zint_rs_encode_avx2;
	if (plat_has_ssse3())
		return zint_rs_encode_ssse3;
	return NULL;
}

static int rs_create(struct zint_coder **out, const struct zint_parity *parity,
		     const struct zint_allocator *allocator)
{
	struct zint_coder *coder = zint_alloc(allocator, sizeof(*coder));

	if (!coder)
		return -ENOMEM;
	coder->roots = parity->block_parity;
	coder->decoder = zint_rs_decoder_create(coder->roots);
	if (!coder->decoder) {
		zint_free(allocator, coder, sizeof(*coder));
		return -ENOMEM;
	}
	coder->vector_encoder = best_vector_encoder();
	make_factors(coder);
	make_places(coder);
	*out = coder;
	return 0;
}

static void rs_destroy(struct zint_coder *coder, const struct zint_allocator *allocator)
{
	zint_rs_decoder_destroy(coder->decoder);
	zint_free(allocator, coder, sizeof(*coder));
}

static size_t count_lanes(size_t bytes)
{
	return DIV_ROUND_UP(bytes, ZINT_RS_DATA_ROWS);
}

static void compute_parity(struct zint_coder *coder, const u8 *record, size_t bytes, u8 *parity)
{
	size_t lanes = count_lanes(bytes);
	const u8 *data = record + bytes - lanes * ZINT_RS_DATA_ROWS;

	if (coder->vector_encoder && plat_vector_begin()) {
		coder->vector_encoder(coder, data, parity, lanes);
		plat_vector_end();
	} else {
		zint_rs_encode_words(coder, data, parity, lanes);
	}
}

static void rs_encode(struct zint_coder *coder, u8 *record, size_t bytes)
{
	compute_parity(coder, record, bytes, record + bytes);
}

/*
 * The code is linear, so a lane's errors are those of a word of zeros whose
 * parity is off by as much as the lane's. Returns whether it is off at all.
 */
static bool load_difference(struct zint_coder *coder, const u8 *parity, size_t lane, size_t lanes)
{
	const u8 *places = coder->places + ZINT_RS_DATA_ROWS;
	unsigned int row;
	size_t at;
	u8 any = 0;

	memset(coder->word, 0, ZINT_RS_WORD_SIZE);
	for (row = 0, at = lane; row < coder->roots; row++, at += lanes) {
		coder->word[places[row]] = parity[at] ^ coder->expected[at];
		any |= coder->word[places[row]];
	}
	return any;
}

static unsigned int repair_lane(struct zint_coder *coder, u8 *record, size_t bytes, size_t lane)
{
	size_t lanes = count_lanes(bytes), at;
	const u8 *parity = record + bytes;
	unsigned int bits = 0, row;

	if (!load_difference(coder, parity, lane, lanes) ||
	    !zint_rs_decode(coder->decoder, coder->word))
		return 0;

	/* The errors are whatever the decoder has changed in the word. */
	for (row = 0, at = lane; row < coder->roots; row++, at += lanes) {
		u8 corrected = coder->word[coder->places[ZINT_RS_DATA_ROWS + row]];

		bits += hweight32(corrected ^ parity[at] ^ coder->expected[at]);
	}
	/* Backwards through the data, to stop short of the zeros in front of the record. */
	for (row = ZINT_RS_DATA_ROWS, at = bytes + lane; at >= lanes;) {
		u8 error = coder->word[coder->places[--row]];

		at -= lanes;
		record[at] ^= error;
		bits += hweight32(error);
	}
	return bits;
}

static unsigned int rs_repair(struct zint_coder *coder, u8 *record, size_t bytes)
{
	unsigned int bits = 0;
	size_t lane;

	compute_parity(coder, record, bytes, coder->expected);
	for (lane = 0; lane < count_lanes(bytes); lane++)
		bits += repair_lane(coder, record, bytes, lane);
	return bits;
}

#define REED_SOLOMON(roots)                                                                        \
	{                                                                                          \
		.block = ZINT_RS_DATA_ROWS,                                                        \
		.block_parity = (roots),                                                           \
		.create = rs_create,                                                               \
		.destroy = rs_destroy,                                                             \
		.encode = rs_encode,                                                               \
		.repair = rs_repair,                                                               \
	}

const struct zint_parity zint_rs8 = REED_SOLOMON(8);
const struct zint_parity zint_rs16 = REED_SOLOMON(16);
const struct zint_parity zint_rs32 = REED_SOLOMON(32);
