// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The log of DRAMDig, which ends with its result:
 *
 *   === bank addr funs (2): ===
 *   14, 18,
 *   6, 13,
 *    === row bits: (3) ===
 *   18, 19, 20,
 *    === column bits: (13)===
 *
 * It guesses the column bits, which place nothing, so we derive them as for the other tools.
 */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "remapper/formats/reader.h"

#define BANK_HEADING "bankaddrfuns("
#define ROW_HEADING "=rowbits:("

bool dramdig_recognize(const char *text)
{
	return reader_has_words(text, BANK_HEADING);
}

/* A line is one function of the bank, or all the bits of the row. */
static int read_bits(struct map *map, enum map_field field, char *line, unsigned int number,
		     struct remap_error *error)
{
	uint64_t mask = 0;
	int err = 0;

	while (!err && *(line += strspn(line, BLANKS ",")))
		err = terms_add_bit(&line, &mask, error);
	if (!err)
		err = terms_check_mask(mask, error);
	if (!err && field == MAP_BANK)
		return reader_add_mask(map, field, mask, number, error);
	for (; !err && mask; mask &= mask - 1)
		err = reader_add_mask(map, field, mask & -mask, number, error);
	return err;
}

int dramdig_read(struct map *map, char *text, struct remap_error *error)
{
	unsigned long announced[MAP_FIELDS] = { 0 };
	unsigned int headings[MAP_FIELDS] = { 0 };
	enum map_field section = MAP_FIELDS;
	unsigned int number = 0;

	for (char *line; (line = reader_line(&text, &number));) {
		const char *count;

		if (isdigit((unsigned char)*line)) {
			if (section != MAP_FIELDS && read_bits(map, section, line, number, error))
				return reader_blame(-EINVAL, number, error);
			continue;
		}
		section = MAP_BANK;
		count = reader_after_words(line, BANK_HEADING);
		if (!count && headings[MAP_BANK]) {
			section = MAP_ROW;
			count = reader_after_words(line, ROW_HEADING);
		}
		if (!count) {
			section = MAP_FIELDS;
			continue;
		}
		if (headings[section])
			return remap_fail_at(error, number,
					     "a second result begins here; keep only one run");
		headings[section] = number;
		announced[section] = strtoul(count, NULL, 10);
	}
	for (int field = 0; field < MAP_FIELDS; field++)
		if (announced[field] != map->functions[field].bits)
			return remap_fail_at(
				error, headings[field],
				"%lu bits of the %s are announced, but %u follow; give the whole output",
				announced[field], map_field_name(field),
				map->functions[field].bits);
	if (!map->functions[MAP_BANK].bits)
		return remap_fail_at(error, number, "DRAMDig found no bank function; run it again");
	snprintf(map->source, sizeof(map->source), "the output of DRAMDig");
	snprintf(map->confidence, sizeof(map->confidence), "imported");
	return 0;
}
