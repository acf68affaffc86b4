// SPDX-License-Identifier: GPL-2.0-or-later
/* The values that describe memory: lists of address bits, and the runs of a table. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "remapper/bits.h"
#include "remapper/formats/reader.h"

/* Takes an address bit's number, and the blanks around it, off the front of @text. */
static int take_bit(char **text, unsigned int *bit, struct remap_error *error)
{
	const char *start = *text + strspn(*text, BLANKS);
	unsigned long number = strtoul(start, text, 10);

	if (!isdigit((unsigned char)*start) || number < MAP_WORD_BITS || number >= MAP_MAX_BITS)
		return remap_fail(
			error, EINVAL,
			"expected an address bit from %d to %d at '%.20s'; write bits like 16, 14^18 or 18-33",
			MAP_WORD_BITS, MAP_MAX_BITS - 1, start);
	*text += strspn(*text, BLANKS);
	*bit = number;
	return 0;
}

int terms_add_mask(struct map_function *function, uint64_t mask, struct remap_error *error)
{
	if (function->bits == MAP_MAX_FIELD_BITS)
		return remap_fail(error, EINVAL, "more than the limit of %d bits; check the list",
				  MAP_MAX_FIELD_BITS);
	function->masks[function->bits++] = mask;
	return 0;
}

static int take_range(struct map_function *function, unsigned int first, char **text,
		      struct remap_error *error)
{
	unsigned int last;
	int err = take_bit(text, &last, error);

	if (err)
		return err;
	if (last < first)
		return remap_fail(error, EINVAL, "the range %u-%u falls; put the lowest bit first",
				  first, last);
	for (unsigned int bit = first; bit <= last && !err; bit++)
		err = terms_add_mask(function, BIT(bit), error);
	return err;
}

int terms_add_bit(char **text, uint64_t *mask, struct remap_error *error)
{
	unsigned int bit;
	int err = take_bit(text, &bit, error);

	if (err)
		return err;
	if (*mask & BIT(bit))
		return remap_fail(error, EINVAL, "bit %u is twice in one XOR; remove one", bit);
	*mask |= BIT(bit);
	return 0;
}

int terms_check_mask(uint64_t mask, struct remap_error *error)
{
	if (!mask || mask >> MAP_MAX_BITS || mask % BIT(MAP_WORD_BITS))
		return remap_fail(
			error, EINVAL,
			"a function must use address bits from %d to %d, and no others; check it",
			MAP_WORD_BITS, MAP_MAX_BITS - 1);
	return 0;
}

static int take_term(struct map_function *function, char **text, struct remap_error *error)
{
	uint64_t mask = 0;
	int err = terms_add_bit(text, &mask, error);

	if (!err && **text == '-') {
		++*text;
		return take_range(function, __builtin_ctzll(mask), text, error);
	}
	while (!err && **text == '^') {
		++*text;
		err = terms_add_bit(text, &mask, error);
	}
	if (err)
		return err;
	return terms_add_mask(function, mask, error);
}

int terms_read_function(struct map_function *function, char *text, struct remap_error *error)
{
	int err = 0;

	*function = (struct map_function){ 0 };
	while (*text && !err)
		err = take_term(function, &text, error);
	return err;
}

enum {
	START,
	BYTES,
	FIRST,
	LAST,
	GROUP,
	RUN_NUMBERS
};

/* Reads up to @most numbers from @text, and counts them in @count. */
static int read_numbers(char *text, uint64_t *numbers, int most, int *count,
			struct remap_error *error)
{
	char *state;
	int err = 0;

	for (char *word = strtok_r(text, BLANKS, &state); word && !err;
	     word = strtok_r(NULL, BLANKS, &state))
		if ((*count)++ < most)
			err = reader_number(word, 10, numbers++, error);
	return err;
}

/* "START BYTES FIRST[-LAST] [GROUP]" */
static int read_run_numbers(char *text, uint64_t number[RUN_NUMBERS], struct remap_error *error)
{
	int before = 0, after = 0;
	int err = read_numbers(strsep(&text, "-"), number, 4, &before, error);

	if (!err && text)
		err = read_numbers(text, &number[LAST], 2, &after, error);
	if (err)
		return err;
	if (text ? before != 3 || after < 1 || after > 2 : before < 3 || before > 4)
		return remap_fail(
			error, EINVAL,
			"not a run; write its start, the bytes of each row, the row or FIRST-LAST, and any group");
	if (!text) {
		number[GROUP] = number[LAST];
		number[LAST] = number[FIRST];
	}
	return 0;
}

static int check_run(const struct map *map, const uint64_t number[RUN_NUMBERS],
		     struct remap_error *error)
{
	const struct map_run *previous = map->run_count ? &map->runs[map->run_count - 1] : NULL;

	if (!number[BYTES] || (number[START] | number[BYTES]) % BIT(MAP_FRAME_BITS))
		return remap_fail(
			error, EINVAL,
			"a 4 KiB page spans several rows, so no placement can isolate it; the start and the bytes must be multiples of 4K");
	if (number[LAST] < number[FIRST] || number[LAST] >> MAP_MAX_FIELD_BITS ||
	    number[GROUP] >= MAP_MAX_GROUPS)
		return remap_fail(
			error, EINVAL,
			"rows must rise and fit the limit of %d bits, and groups be below %d; check the numbers",
			MAP_MAX_FIELD_BITS, MAP_MAX_GROUPS);
	if (number[START] >> MAP_MAX_BITS ||
	    number[BYTES] >
		    (BIT(MAP_MAX_BITS) - number[START]) / (number[LAST] - number[FIRST] + 1))
		return remap_fail(error, EINVAL,
				  "the run ends past the limit of %d address bits; check it",
				  MAP_MAX_BITS);
	if (previous && number[START] < previous->start + previous->count * previous->bytes)
		return remap_fail(
			error, EINVAL,
			"the run starts before the last one ends; sort the runs by address, and give each page one row");
	return 0;
}

int terms_read_run(struct map *map, char *text, struct remap_error *error)
{
	uint64_t number[RUN_NUMBERS] = { 0 };
	int err = read_run_numbers(text, number, error);
	size_t count = map->run_count;

	if (!err)
		err = check_run(map, number, error);
	if (err)
		return err;
	/* The array is full at each power of two. */
	if (!(count & (count - 1))) {
		struct map_run *runs =
			reallocarray(map->runs, max_u64(2 * count, 1), sizeof(*runs));

		if (!runs)
			return remap_fail(error, ENOMEM, "out of memory");
		map->runs = runs;
	}
	map->runs[map->run_count++] =
		(struct map_run){ number[START], number[BYTES], number[FIRST],
				  number[LAST] - number[FIRST] + 1, number[GROUP] };
	return 0;
}
