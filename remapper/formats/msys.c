// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The .msys format of ramses (github.com/vusec/ramses): one map statement, then
 * any remaps. It cannot say what a DIMM does not do, so all views stay allowed.
 */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "remapper/bits.h"
#include "remapper/formats/reader.h"

#define STATEMENT_BYTES 256

#define NAIVE_MAP(bank, row) PROFILE_MAGIC " 1\nboard flat\ncolumn 3-12\nbank " bank "\nrow " row

/* Copies the next statement into a zeroed buffer: lower case, no comments, no white space. */
static bool take_statement(const char **text, char statement[STATEMENT_BYTES])
{
	size_t length = 0;

	for (; *(*text = reader_skip(*text)) && **text != ';'; ++*text) {
		if (length == STATEMENT_BYTES - 1)
			return false;
		statement[length++] = tolower((unsigned char)**text);
	}
	*text += **text == ';';
	return true;
}

/* Takes @field off the front of @fields, if it stands there. */
static bool take_field(char **fields, const char *field)
{
	size_t length = strlen(field);

	if (strncmp(*fields, field, length) != 0 || ((*fields)[length] && (*fields)[length] != ':'))
		return false;
	*fields += length + ((*fields)[length] == ':');
	return true;
}

struct option {
	const char *name; /* ends in '=' if it takes a number */
	uint64_t value;
	bool given;
};

static int read_option(const char *field, struct option *options, struct remap_error *error)
{
	size_t length = strcspn(field, "=");
	bool numeric = field[length] == '=';

	for (struct option *option = options; option->name; option++) {
		if (strncmp(field, option->name, length + 1) != 0)
			continue;
		if (option->given)
			return remap_fail(error, EINVAL, "%s is given twice; keep one",
					  option->name);
		option->given = true;
		return numeric ? reader_number(field + length + 1, 0, &option->value, error) : 0;
	}
	return remap_fail(
		error, EINVAL,
		"unknown option '%.40s'; an Intel map takes 2chan, 2dimm, 2rank, pcibase=N and tom=N, and rasxor takes bit=N and mask=N",
		field);
}

static int read_options(char *fields, struct option *options, struct remap_error *error)
{
	int err = 0;

	while (fields && *fields && !err)
		err = read_option(strsep(&fields, ":"), options, error);
	return err;
}

static int read_intel(struct map *map, const char *family, char *fields, struct remap_error *error)
{
	enum {
		CHANNELS,
		DIMMS,
		RANKS,
		PCIBASE,
		TOM,
		OPTIONS
	};
	struct option options[OPTIONS + 1] = {
		[CHANNELS] = { .name = "2chan" }, [DIMMS] = { .name = "2dimm" },
		[RANKS] = { .name = "2rank" },	  [PCIBASE] = { .name = "pcibase=" },
		[TOM] = { .name = "tom=" },
	};
	int err = read_options(fields, options, error);
	char name[MAP_TEXT_BYTES];

	if (err)
		return err;
	if (!options[PCIBASE].value != !options[TOM].value)
		return remap_fail(error, EINVAL, "pcibase and tom go together; give both");
	snprintf(name, sizeof(name), "%s-%dch-%ddimm-%drank", family, 1 + options[CHANNELS].given,
		 1 + options[DIMMS].given, 1 + options[RANKS].given);
	err = map_read(map, map_find_profile(name)->text, error);
	map->hole = options[PCIBASE].value;
	map->top = options[TOM].value;
	if (err)
		return err;
	return map_finish(map, error);
}

static int read_map(struct map *map, char *fields, struct remap_error *error)
{
	if (take_field(&fields, "intel:sandy"))
		return read_intel(map, "sandy", fields, error);
	if (take_field(&fields, "intel:ivyhaswell"))
		return read_intel(map, "ivyhaswell", fields, error);
	if (!strcmp(fields, "naive:ddr3"))
		return map_read(map, NAIVE_MAP("13-15", "16-31"), error);
	if (!strcmp(fields, "naive:ddr4"))
		return map_read(map, NAIVE_MAP("13-16", "17-32"), error);
	return remap_fail(
		error, EINVAL,
		"unknown map '%.40s'; use intel:sandy, intel:ivyhaswell, naive:ddr3 or naive:ddr4",
		fields);
}

static int read_rasxor(struct map *map, char *fields, struct remap_error *error)
{
	struct option options[] = { { .name = "bit=" }, { .name = "mask=" }, { 0 } };
	const struct option *bit = &options[0], *mask = &options[1];
	int err = read_options(fields, options, error);

	if (err)
		return err;
	if (!bit->given || !mask->given)
		return remap_fail(error, EINVAL, "rasxor needs both bit=N and mask=N");
	return reader_add_xor(map, BIT(min_u64(bit->value, VIEW_BITS)), mask->value, error);
}

static int read_remap(struct map *map, char *fields, struct remap_error *error)
{
	if (take_field(&fields, "rasxor"))
		return read_rasxor(map, fields, error);
	if (!strcmp(fields, "rankmirror:ddr3"))
		return reader_add_remap(map, view_feature_step(VIEW_MIRROR_DDR3), error);
	if (!strcmp(fields, "rankmirror:ddr4"))
		return reader_add_remap(map, view_feature_step(VIEW_MIRROR_DDR4), error);
	return remap_fail(
		error, EINVAL,
		"unknown remap '%.40s'; use rankmirror:ddr3, rankmirror:ddr4 or rasxor:bit=N:mask=N",
		fields);
}

static int read_statement(struct map *map, const char **text, struct remap_error *error)
{
	bool have_map = map->functions[MAP_ROW].bits;
	char statement[STATEMENT_BYTES] = "", *fields = statement;

	if (!take_statement(text, statement))
		return remap_fail(
			error, EINVAL,
			"the statement is over the limit of %d characters; end each with ';'",
			STATEMENT_BYTES - 1);
	if (!*fields)
		return 0;
	if (take_field(&fields, have_map ? "remap" : "map"))
		return have_map ? read_remap(map, fields, error) : read_map(map, fields, error);
	return remap_fail(
		error, EINVAL,
		"unexpected '%.40s'; write one map: statement, then any remap: statements",
		statement);
}

bool msys_recognize(const char *text)
{
	char statement[STATEMENT_BYTES] = "";

	take_statement(&text, statement);
	return !strncmp(statement, "map:", 4) || !strncmp(statement, "remap:", 6);
}

int msys_read(struct map *map, char *text, struct remap_error *error)
{
	for (const char *next = reader_skip(text); *next; next = reader_skip(next)) {
		const char *start = next;
		int err = read_statement(map, &next, error);

		if (err)
			return reader_blame(err, reader_line_at(text, start), error);
	}
	/* They are a built-in profile's, not this file's. */
	memset(map->lines, 0, sizeof(map->lines));
	return 0;
}
