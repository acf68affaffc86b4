// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The log of AMDRE. Its debug lines list candidates, and its result looks like this:
 *
 *   INFO  2024-01-01 12:00:00: Found 4 address functions.
 *   INFO  2024-01-01 12:00:00: Address Function: 0x2040 seems to be valid.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "remapper/formats/reader.h"

#define FUNCTION "addressfunction:"

bool amdre_recognize(const char *text)
{
	return reader_has_words(text, FUNCTION) ||
	       reader_has_words(text, "non-unifiedaddressfunctions");
}

static int read_line(struct map *map, const char *line, unsigned int number,
		     struct remap_error *error)
{
	const char *function = reader_after_words(line, FUNCTION);
	uint64_t mask;
	int err;

	if (map->functions[MAP_BANK].bits && reader_after_words(line, "found") &&
	    reader_after_words(line, "addressfunctions"))
		return remap_fail(error, EINVAL, "a second result begins here; keep only one run");
	if (!function || !reader_after_words(function, "seemstobevalid"))
		return 0;
	mask = strtoull(function, NULL, 16);
	err = terms_check_mask(mask, error);
	if (err)
		return err;
	return reader_add_mask(map, MAP_BANK, mask, number, error);
}

int amdre_read(struct map *map, char *text, struct remap_error *error)
{
	unsigned int number = 0;

	for (char *line; (line = reader_line(&text, &number));) {
		int err = read_line(map, line, number, error);

		if (err)
			return reader_blame(err, number, error);
	}
	if (!map->functions[MAP_BANK].bits)
		return remap_fail_at(
			error, number,
			"no function 'seems to be valid'; give the whole output of a run that finished");
	snprintf(map->source, sizeof(map->source), "the output of AMDRE");
	snprintf(map->confidence, sizeof(map->confidence), "imported");
	return 0;
}
