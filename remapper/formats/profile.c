// SPDX-License-Identifier: GPL-2.0-or-later
/* Our own map format, described in docs/reference/map-formats.md. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "remapper/bits.h"
#include "remapper/formats/reader.h"

#define MOST_GUARD_ROWS 64

/* Each reads @value into @member, the part of @map that its key stands for. */
typedef int value_reader(struct map *map, void *member, char *value, struct remap_error *error);

static int read_text(struct map *map, void *member, char *value, struct remap_error *error)
{
	if (strlen(value) >= MAP_TEXT_BYTES)
		return remap_fail(error, EINVAL,
				  "the text is over the limit of %d bytes; shorten it",
				  MAP_TEXT_BYTES - 1);
	reader_copy_text(member, value);
	return 0;
}

static int read_address(struct map *map, void *member, char *value, struct remap_error *error)
{
	return reader_number(value, 10, member, error);
}

static int read_board(struct map *map, void *member, char *value, struct remap_error *error)
{
	for (int board = 0; board < MAP_BOARDS; board++)
		if (!strcasecmp(value, map_board_name(board))) {
			map->board = board;
			return 0;
		}
	return remap_fail(error, EINVAL, "unknown board '%.40s'; use intel, amd or flat", value);
}

static int find_feature(const char *name)
{
	for (int feature = 0; feature < VIEW_FEATURES; feature++)
		if (!strcasecmp(name, view_feature_name(feature)))
			return feature;
	return -1;
}

static int read_views(struct map *map, void *member, char *value, struct remap_error *error)
{
	map->features = strcasecmp(value, "all") ? 0 : VIEW_ALL_FEATURES;
	if (map->features || !strcasecmp(value, "none"))
		return 0;
	while (value) {
		const char *word = strsep(&value, BLANKS "+");
		int feature = find_feature(word);

		if (feature < 0)
			return remap_fail(
				error, EINVAL,
				"unknown view '%.40s'; use all, none, or any of mirror-ddr3, mirror-ddr4, invert, scramble-bit3 and scramble-parity",
				word);
		map->features |= BIT(feature);
		if (value)
			value += strspn(value, BLANKS "+");
	}
	return 0;
}

static int read_remap(struct map *map, void *member, char *value, struct remap_error *error)
{
	int feature = find_feature(value);
	const char *test_word;
	uint64_t test, flip;
	int err;

	if (feature >= 0)
		return reader_add_remap(map, view_feature_step(feature), error);
	test_word = strcasecmp(strsep(&value, ":"), "xor") ? NULL : strsep(&value, ":");
	if (!test_word || !value)
		return remap_fail(error, EINVAL,
				  "unknown remap; name a view, or write xor:TEST:FLIP");
	err = reader_number(test_word, 10, &test, error);
	if (!err)
		err = reader_number(value, 10, &flip, error);
	if (!err)
		err = reader_add_xor(map, test, flip, error);
	return err;
}

static int read_function(struct map *map, void *member, char *value, struct remap_error *error)
{
	return terms_read_function(member, value, error);
}

static int read_run(struct map *map, void *member, char *value, struct remap_error *error)
{
	return terms_read_run(map, value, error);
}

static int read_span(struct map *map, void *member, char *value, struct remap_error *error)
{
	int err = reader_number(value, 10, &map->row_span, error);

	return err || map->row_span ? err : remap_fail(error, EINVAL, "row-span is 0; give a size");
}

static int read_coupled(struct map *map, void *member, char *value, struct remap_error *error)
{
	bool yes = !strcasecmp(value, "yes");

	map->coupled_by_group = !strcasecmp(value, "each") || (yes && map->registers);
	map->coupled = yes || map->coupled_by_group ? MAP_COUPLED_HALF : 0;
	if (map->coupled || !strcasecmp(value, "no") || !reader_number(value, 10, member, error))
		return 0;
	return remap_fail(
		error, EINVAL,
		"coupled is '%.40s'; use yes, no, each, or how many rows lie from one twin to the other",
		value);
}

static int read_guard_rows(struct map *map, void *member, char *value, struct remap_error *error)
{
	uint64_t rows;

	if (reader_number(value, 10, &rows, error) || !rows || rows > MOST_GUARD_ROWS)
		return remap_fail(error, EINVAL,
				  "guard-rows is '%.40s'; give a number from 1 to %d", value,
				  MOST_GUARD_ROWS);
	map->guard_rows = rows;
	return 0;
}

static int read_coverage(struct map *map, void *member, char *value, struct remap_error *error)
{
	map->partial = !strcasecmp(value, "partial");
	if (map->partial || !strcasecmp(value, "full"))
		return 0;
	return remap_fail(error, EINVAL, "unknown coverage '%.40s'; use full or partial", value);
}

enum key_flag {
	KEY_REQUIRED = 1, /* where the map has functions */
	KEY_REPEATS = 2,
	KEY_PARAMETER = 4, /* may also be given beside a map's name */
	KEY_FUNCTION = 8,
};

#define AT(member) offsetof(struct map, member)

static const struct key {
	const char *name;
	value_reader *read;
	size_t member;
	unsigned int flags;
} keys[] = {
	{ "name", read_text, AT(name), 0 },
	{ "description", read_text, AT(description), 0 },
	{ "source", read_text, AT(source), 0 },
	{ "confidence", read_text, AT(confidence), 0 },
	{ "board", read_board, AT(board), KEY_REQUIRED | KEY_PARAMETER },
	{ "hole", read_address, AT(hole), KEY_PARAMETER },
	{ "top", read_address, AT(top), KEY_PARAMETER },
	{ "offset", read_address, AT(offset), KEY_PARAMETER },
	{ "views", read_views, AT(features), KEY_PARAMETER },
	{ "coupled", read_coupled, AT(coupled), KEY_PARAMETER },
	{ "guard-rows", read_guard_rows, AT(guard_rows), KEY_PARAMETER },
	{ "remap", read_remap, AT(remaps), KEY_REPEATS },
	{ "coverage", read_coverage, AT(partial), 0 },
	{ "channel", read_function, AT(functions[MAP_CHANNEL]), KEY_FUNCTION },
	{ "dimm", read_function, AT(functions[MAP_DIMM]), KEY_FUNCTION },
	{ "rank", read_function, AT(functions[MAP_RANK]), KEY_FUNCTION },
	{ "bank", read_function, AT(functions[MAP_BANK]), KEY_FUNCTION },
	{ "row", read_function, AT(functions[MAP_ROW]),
	  KEY_FUNCTION | KEY_REQUIRED | KEY_PARAMETER },
	{ "column", read_function, AT(functions[MAP_COLUMN]), KEY_FUNCTION | KEY_REQUIRED },
	{ "run", read_run, AT(runs), KEY_REPEATS },
	{ "row-span", read_span, AT(row_span), KEY_PARAMETER },
};

/* Cuts "key value" or "key=value" after the key, and returns the value. */
static char *split_setting(char *setting)
{
	char *end = setting + strcspn(setting, BLANKS "=");
	char *value = end + strspn(end, BLANKS "=");

	*end = 0;
	return value;
}

/* @seen has a bit for each key that has been set. */
static int read_setting(struct map *map, char *setting, unsigned int needs, uint64_t *seen,
			struct remap_error *error)
{
	char *value = split_setting(setting);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const struct key *key = &keys[i];

		if (strcasecmp(setting, key->name) != 0 || needs & ~key->flags)
			continue;
		if (*seen & BIT(i) && !(key->flags & KEY_REPEATS))
			return remap_fail(error, EINVAL, "%s is given twice; keep one", key->name);
		if (!*value)
			return remap_fail(error, EINVAL, "%s has no value; give one", key->name);
		*seen |= BIT(i);
		return key->read(map, (char *)map + key->member, value, error);
	}
	return remap_fail(
		error, EINVAL, "unknown key '%.40s'; %s", setting,
		needs ? "use hole, top, offset, board, views, coupled, guard-rows, row or row-span"
		      : "`zebram map show` prints a profile to compare with");
}

static int read_version(char *line, struct remap_error *error)
{
	uint64_t version;

	if (reader_number(split_setting(line), 10, &version, error) || !version)
		return remap_fail(error, EINVAL, "no format version; start with '%s %d'",
				  PROFILE_MAGIC, PROFILE_VERSION);
	if (version > PROFILE_VERSION)
		return remap_fail(error, EINVAL,
				  "the map has format version %" PRIu64
				  ", newer than this program's %d; upgrade ZebRAM",
				  version, PROFILE_VERSION);
	return 0;
}

bool profile_recognize(const char *text)
{
	return !strncasecmp(text, PROFILE_MAGIC, strlen(PROFILE_MAGIC));
}

/* Notes @line for the masks that it has added. A table's last line stands for its rows. */
static void note_line(struct map *map, unsigned int line)
{
	for (int field = 0; field < MAP_FIELDS; field++)
		for (unsigned int i = 0; i < map->functions[field].bits; i++)
			map->lines[field][i] = map->lines[field][i] ?: line;
	if (map->run_count)
		map->lines[MAP_ROW][0] = line;
}

static int check_keys(const struct map *map, uint64_t seen, struct remap_error *error)
{
	bool functions = false, other = map->run_count || map->row_span;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		functions |= keys[i].flags & KEY_FUNCTION && seen & BIT(i);
		if (!other && keys[i].flags & KEY_REQUIRED && !(seen & BIT(i)))
			return remap_fail(error, EINVAL, "the map has no '%s' line; add one",
					  keys[i].name);
	}
	if (functions + !!map->run_count + !!map->row_span > 1)
		return remap_fail(
			error, EINVAL,
			"a map has functions, runs or a row-span, but no two of them; keep one");
	return 0;
}

int profile_read(struct map *map, char *text, struct remap_error *error)
{
	unsigned int number = 0;
	int err = read_version(reader_line(&text, &number), error);
	uint64_t seen = 0;

	for (char *line; !err && (line = reader_line(&text, &number));) {
		err = read_setting(map, line, 0, &seen, error);
		note_line(map, number);
	}
	if (!err)
		err = check_keys(map, seen, error);
	return reader_blame(err, number, error);
}

int profile_read_parameters(struct map *map, const char *parameters, struct remap_error *error)
{
	const struct map_function *row = &map->functions[MAP_ROW];
	bool measured =
		map->run_count || (!map->row_span && (row->bits || map->functions[MAP_BANK].bits));
	bool open_rows =
		measured && !map->run_count && (map->partial || !map->functions[MAP_COLUMN].bits);
	char *copy = strdup(parameters), *rest = copy;
	const struct map_function before = *row;
	uint64_t seen = 0;
	int err = 0;

	if (!copy)
		return remap_fail(error, ENOMEM, "out of memory");
	while (rest && !err)
		err = read_setting(map, reader_trim(strsep(&rest, ",")), KEY_PARAMETER, &seen,
				   error);
	free(copy);
	if (err)
		return err;
	if (measured && map->row_span)
		return remap_fail(error, EINVAL, "row-span is for the map named 'stated'; drop it");
	if (!memcmp(before.masks, row->masks, sizeof(before.masks)))
		return 0;
	map->partial = false;
	return open_rows
		       ? 0
		       : remap_fail(
				 error, EINVAL,
				 "row is for files that lack row bits, and this map has its own; drop it");
}
