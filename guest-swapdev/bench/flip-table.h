/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A flip table has a line for each damaged 4 KiB page. Each word of it is the
 * offset of a bit in the page, which may be followed by its direction, + or -.
 */
#ifndef ZEBRAM_BENCH_FLIP_TABLE_H
#define ZEBRAM_BENCH_FLIP_TABLE_H

#include <glib.h>

#include "profile.h"

struct flip_table {
	const GString *text; /* after text_decode() */
	size_t offset;	     /* of the next character */
	unsigned long line;  /* the last one read */
};

/*
 * Sets the next page's flips in @mask, ZINT_PAGE_SIZE bytes that start as
 * zeros. Returns 1, 0 at the end, or -EINVAL for a bad line.
 */
int flip_table_next(struct flip_table *table, u8 *mask);

#endif
