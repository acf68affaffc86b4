/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ZEBRAM_INTEGRITY_PARITY_H
#define ZEBRAM_INTEGRITY_PARITY_H

#include "allocator.h"

#define ZINT_PARITY_MAX 1024 /* a quarter of a page */
#define ZINT_PARITY_LEAD 128 /* the largest block of any code */

/* One thread's tables and working memory for a code. */
struct zint_coder;

/*
 * An error-correcting code. Its parity follows the @bytes of data at @record;
 * @bytes is a multiple of 16, and at most a page. @record has room for a page
 * and ZINT_PARITY_MAX, and what lies past the parity may be overwritten. It is
 * preceded by ZINT_PARITY_LEAD zeros, which fill up the data to whole blocks.
 */
struct zint_parity {
	/* Each @block bytes of data, or part of that, take @block_parity bytes of parity. */
	unsigned int block;
	unsigned int block_parity;

	/* Both NULL if the code needs no coder. */
	int (*create)(struct zint_coder **coder, const struct zint_parity *parity,
		      const struct zint_allocator *allocator);
	void (*destroy)(struct zint_coder *coder, const struct zint_allocator *allocator);

	void (*encode)(struct zint_coder *coder, u8 *record, size_t bytes);
	/*
	 * Corrects what it can of the data, and returns how many bits it found
	 * wrong. Any code miscorrects heavy damage, so the check has the last word.
	 */
	unsigned int (*repair)(struct zint_coder *coder, u8 *record, size_t bytes);
};

static inline size_t zint_parity_size(const struct zint_parity *parity, size_t bytes)
{
	return parity ? (size_t)DIV_ROUND_UP((u32)bytes, parity->block) * parity->block_parity : 0;
}

extern const struct zint_parity zint_secded;

/* Reed-Solomon, by the bytes of parity for each 128 of data. It corrects half as many. */
extern const struct zint_parity zint_rs8, zint_rs16, zint_rs32;

#endif
