// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the timing tools print: one bank function a line, amid their logs.
 *
 *   14 18 (Correct: 100%)   DRAMA
 *   0x0000044000 (18 14)    DARE
 *   ( 14, 18 )              rhoHammer
 *   0x44000                 TRRespass, whose last line is the row mask
 *
 * A function that is lost among the log lines shows as a column that is too wide.
 */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "remapper/bits.h"
#include "remapper/formats/reader.h"

/* No bank has fewer than 256 rows. */
#define LEAST_ROW_BITS 8
#define ANY_TOOL "a timing tool"

struct listing {
	const char *tool;
	bool ends_in_mask; /* the last function was a bare hexadecimal one */
	bool skip_next;
	unsigned long least_correct;
};

static bool is_function(const char *line)
{
	return isdigit((unsigned char)line[strspn(line, BLANKS "(")]);
}

bool masks_recognize(const char *text)
{
	for (; *text; text = reader_skip(text + strcspn(text, "\n")))
		if (is_function(text))
			return true;
	return false;
}

/* Drops the white space, in place, so that headings compare alike however they are spaced. */
static const char *squeeze(char *line)
{
	char *to = line;

	for (const char *from = line; *from; from++)
		if (!isspace((unsigned char)*from))
			*to++ = *from;
	*to = 0;
	return line;
}

/* Two headings announce a line that looks like a function and is none. */
static void read_heading(struct listing *listing, char *line)
{
	const char *words = squeeze(line);

	listing->skip_next = strcasestr(words, "XORofall") || strcasestr(words, "=BANKbits");
}

static int read_bits(char *text, uint64_t *mask, struct remap_error *error)
{
	int err = 0;

	while (!err && *(text += strspn(text, BLANKS "(),^+")))
		if (!strncasecmp(text, "xor", 3))
			text += 3;
		else
			err = terms_add_bit(&text, mask, error);
	return err;
}

/* Cuts off DRAMA's "(Correct: 87%)". */
static void read_score(struct listing *listing, char *line)
{
	char *score = strcasestr(line, "correct");

	if (!score)
		return;
	listing->tool = "DRAMA";
	listing->least_correct = min_u64(listing->least_correct,
					 strtoul(score + strcspn(score, "0123456789"), NULL, 10));
	*score = 0;
}

static int read_function(struct listing *listing, char *line, uint64_t *mask,
			 struct remap_error *error)
{
	bool hexadecimal = !strncasecmp(line, "0x", 2);
	uint64_t listed = 0;
	int err;

	*mask = hexadecimal ? strtoull(line, &line, 16) : 0;
	listing->ends_in_mask = hexadecimal && !*line;
	if (hexadecimal)
		listing->tool = *line ? "DARE" : "TRRespass";
	else if (*line == '(')
		listing->tool = "rhoHammer";
	read_score(listing, line);
	err = read_bits(line, &listed, error);
	if (err)
		return err;
	if (hexadecimal && listed && listed != *mask)
		return remap_fail(error, EINVAL,
				  "the mask and its list of bits differ; correct one");
	*mask |= listed;
	return terms_check_mask(*mask, error);
}

static int read_line(struct map *map, struct listing *listing, char *line, unsigned int number,
		     struct remap_error *error)
{
	uint64_t mask;
	int err;

	if (!is_function(line)) {
		read_heading(listing, line);
		return 0;
	}
	if (listing->skip_next) {
		listing->skip_next = false;
		return 0;
	}
	err = read_function(listing, line, &mask, error);
	if (err)
		return err;
	return reader_add_mask(map, MAP_BANK, mask, number, error);
}

/* A row is one run of bits above those of a page. Bank functions can be as long, but are not that. */
static bool is_row_mask(uint64_t mask)
{
	uint64_t lowest = mask & -mask;

	return __builtin_popcountll(mask) >= LEAST_ROW_BITS && lowest >= BIT(MAP_FRAME_BITS) &&
	       !((mask + lowest) & mask);
}

static int take_row_mask(struct map *map, struct remap_error *error)
{
	struct map_function *bank = &map->functions[MAP_BANK];
	uint64_t mask = bank->masks[bank->bits - 1];
	unsigned int line = map->lines[MAP_BANK][bank->bits - 1];
	int err = 0;

	bank->masks[--bank->bits] = 0;
	for (; mask && !err; mask &= mask - 1)
		err = reader_add_mask(map, MAP_ROW, mask & -mask, line, error);
	return reader_blame(err, line, error);
}

int masks_read(struct map *map, char *text, struct remap_error *error)
{
	struct listing listing = { .tool = ANY_TOOL, .least_correct = 100 };
	const struct map_function *bank = &map->functions[MAP_BANK];
	unsigned int number = 0;

	for (char *line; (line = reader_line(&text, &number));) {
		int err = read_line(map, &listing, line, number, error);

		if (err)
			return reader_blame(err, number, error);
	}
	if (!map->functions[MAP_BANK].bits)
		return remap_fail_at(error, number,
				     "there are no bank functions; give the tool's whole output");
	if (listing.ends_in_mask && !is_row_mask(bank->masks[bank->bits - 1])) {
		listing.ends_in_mask = false;
		listing.tool = ANY_TOOL;
	}
	snprintf(map->source, sizeof(map->source), "the output of %s", listing.tool);
	snprintf(map->confidence, sizeof(map->confidence),
		 listing.least_correct < 100
			 ? "imported; DRAMA rates one function only %lu%% correct"
			 : "imported",
		 listing.least_correct);
	return listing.ends_in_mask ? take_row_mask(map, error) : 0;
}
