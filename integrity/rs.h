/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Interleaved Reed-Solomon over GF(2^8), shared by its encoders.
 *
 * A record is read as rows of one byte for each lane, and each lane is a code
 * word. There is a lane for every 128 bytes of data, so a short record has
 * fewer code words, never weaker ones. The 128 rows of data are counted back
 * from its end, so they may begin in the zeros that precede a record. A row of
 * parity follows for each root of the code.
 *
 * Row r stands for the element roots + r of the field, its "point". A lane is
 * a code word if the sum of byte * point^j over its rows is zero for each j
 * below roots. That is the usual code, which any library decodes, with its
 * bytes in another order. This order allows the quick encoder of rs-encode.h.
 */
#ifndef ZEBRAM_INTEGRITY_RS_H
#define ZEBRAM_INTEGRITY_RS_H

#include "backend.h"
#include "parity.h"

#define ZINT_RS_DATA_ROWS 128
#define ZINT_RS_MAX_ROOTS 32

/*
 * Rows are encoded in groups of one for each root, and a wide vector holds two groups. Each row has
 * a factor, and there is room for those of an unused group beside the parity.
 */
#define ZINT_RS_MAX_FACTORS (ZINT_RS_DATA_ROWS + 2 * ZINT_RS_MAX_ROOTS)

/* The most lanes that an encoder takes at a time. */
#define ZINT_RS_STRIP 16

/* The constants that the encoder multiplies by, in the forms that its instructions need. */
struct zint_rs_factors {
	u8 low[ZINT_RS_MAX_FACTORS][16];    /* the constant times each low nibble */
	u8 high[ZINT_RS_MAX_FACTORS][16];   /* and times each high one */
	u64 matrix[ZINT_RS_MAX_FACTORS][2]; /* as 8 by 8 bits, twice over */
};

/* The factors of each pair of groups alternate, so that one load gets those of a row of both. */
#define ZINT_RS_FACTOR_STEP 2

static inline size_t zint_rs_first_factor(size_t roots, size_t group)
{
	return (group - group % 2) * roots + group % 2;
}

/*
 * Writes the parity of the rows at @data. Up to ZINT_RS_STRIP bytes past the data are read, and as
 * many past the parity are overwritten.
 */
typedef void zint_rs_encoder(struct zint_coder *coder, const u8 *data, u8 *parity, size_t lanes);

/* All but the first must run between plat_vector_begin() and plat_vector_end(). */
zint_rs_encoder zint_rs_encode_words, zint_rs_encode_ssse3, zint_rs_encode_avx2,
	zint_rs_encode_gfni;

struct zint_coder {
	struct zint_rs_factors factors __aligned(64);
	/* The encoder's vectors, which are too large for the kernel's stack. */
	u8 rows[ZINT_RS_MAX_ROOTS * 2 * ZINT_RS_STRIP];
	u8 sums[ZINT_RS_MAX_ROOTS * 2 * ZINT_RS_STRIP];
	u8 expected[ZINT_PARITY_MAX];
	u8 word[ZINT_RS_WORD_SIZE];			  /* one lane, in the decoder's order */
	u8 places[ZINT_RS_DATA_ROWS + ZINT_RS_MAX_ROOTS]; /* of each row, in @word */
	struct zint_rs_decoder *decoder;
	zint_rs_encoder *vector_encoder; /* or NULL */
	unsigned int roots;
};

#endif
