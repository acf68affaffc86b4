// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdio.h>

#include "flip-table.h"

#define PAGE_BITS (8 * ZINT_PAGE_SIZE)

static int next_character(struct flip_table *table)
{
	if (table->offset == table->text->len)
		return EOF;
	return (unsigned char)table->text->str[table->offset++];
}

static bool ends_line(int c)
{
	return c == '\n' || c == EOF;
}

/* *@c is the word's first character, and afterwards the one that follows it. */
static bool read_flip(struct flip_table *table, int *c, u8 *mask)
{
	unsigned int bit = 0;

	if (!isdigit(*c))
		return false;
	for (; isdigit(*c); *c = next_character(table)) {
		bit = bit * 10 + (*c - '0');
		if (bit >= PAGE_BITS)
			return false;
	}
	if (*c == '+' || *c == '-')
		*c = next_character(table);
	mask[bit / 8] |= 1U << (bit % 8);
	return isspace(*c) || *c == '#' || *c == EOF;
}

/* Returns whether the line had any flips, or -EINVAL. */
static int read_line(struct flip_table *table, u8 *mask)
{
	int c = next_character(table);
	bool any = false;

	table->line++;
	while (!ends_line(c) && c != '#') {
		if (isspace(c))
			c = next_character(table);
		else if (read_flip(table, &c, mask))
			any = true;
		else
			return -EINVAL;
	}
	while (!ends_line(c))
		c = next_character(table);
	return any;
}

int flip_table_next(struct flip_table *table, u8 *mask)
{
	int found = 0;

	while (!found && table->offset < table->text->len)
		found = read_line(table, mask);
	return found;
}
