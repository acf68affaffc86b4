// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "input/size.h"
#include "remapper/bits.h"
#include "remapper/formats/reader.h"
#include "remapper/forms.h"

#define UTF8_NO_BREAK_SPACE "\xc2\xa0"
#define BLANK_MAP ((struct map){ .board = MAP_BOARD_UNKNOWN, .features = VIEW_ALL_FEATURES })

static const struct format {
	bool (*recognize)(const char *text);
	int (*read)(struct map *map, char *text, struct remap_error *error);
} formats[] = {
	{ profile_recognize, profile_read },	 { msys_recognize, msys_read },
	{ registers_recognize, registers_read }, { blacksmith_recognize, blacksmith_read },
	{ msys_2016_recognize, msys_2016_read }, { dramdig_recognize, dramdig_read },
	{ amdre_recognize, amdre_read },	 { masks_recognize, masks_read },
};

const char *reader_skip(const char *text)
{
	while (*text == '#' || isspace((unsigned char)*text))
		text += *text == '#' ? strcspn(text, "\n") : 1;
	return text;
}

const char *reader_after_words(const char *text, const char *words)
{
	for (; *text && *text != '\n' && *text != '#'; text++) {
		const char *at = text, *word = words;

		for (; *word && tolower((unsigned char)*at) == *word; word++)
			at += 1 + strspn(at + 1, BLANKS);
		if (!*word)
			return at;
	}
	return NULL;
}

bool reader_has_words(const char *text, const char *words)
{
	for (; *text; text = reader_skip(text + strcspn(text, "\n")))
		if (reader_after_words(text, words))
			return true;
	return false;
}

char *reader_trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = 0;
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

char *reader_line(char **text, unsigned int *number)
{
	for (unsigned int next = *number + 1; *text; next++) {
		char *line = strsep(text, "\n");

		line = reader_trim(strsep(&line, "#"));
		if (*line) {
			*number = next;
			return line;
		}
	}
	return NULL;
}

unsigned int reader_line_at(const char *text, const char *place)
{
	unsigned int line = 1;

	for (; text < place; text++)
		line += *text == '\n';
	return line;
}

int reader_blame(int err, unsigned int line, struct remap_error *error)
{
	if (err)
		error->line = line;
	return err;
}

void reader_copy_text(char to[MAP_TEXT_BYTES], const char *from)
{
	char plain[MAP_TEXT_BYTES];

	snprintf(plain, sizeof(plain), "%s", from);
	for (char *c = plain; *c; c++)
		if (iscntrl((unsigned char)*c) || *c == '#')
			*c = ' ';
	snprintf(to, MAP_TEXT_BYTES, "%s", reader_trim(plain));
}

int reader_add_mask(struct map *map, enum map_field field, uint64_t mask, unsigned int line,
		    struct remap_error *error)
{
	int err = terms_add_mask(&map->functions[field], mask, error);

	if (!err)
		map->lines[field][map->functions[field].bits - 1] = line;
	return err;
}

int reader_number(const char *word, int base, uint64_t *value, struct remap_error *error)
{
	if (size_read(word, base, value))
		return remap_fail(
			error, EINVAL,
			"'%.40s' is not a 64-bit number; write it like 6, 0xdf200000 or 16G", word);
	return 0;
}

void reader_blank_comments(char *text)
{
	bool quoted = false;

	for (; *text; text++)
		if (*text == '\\' && text[1])
			text++;
		else if (*text == '"' || *text == '\n')
			quoted = *text == '"' && !quoted;
		else if (*text == '#' && !quoted)
			memset(text, ' ', strcspn(text, "\n"));
}

/* json-c takes up to 800 bytes for a value. A server's register dump has about a thousand. */
#define MOST_JSON_VALUES 16384

/* Every value but the outermost comes after one of these characters. */
static int check_json_size(const char *text, struct remap_error *error)
{
	unsigned int values = 0;

	for (const char *at = text; (at = strpbrk(at, "[{,")); at++)
		if (++values > MOST_JSON_VALUES)
			return remap_fail_at(
				error, reader_line_at(text, at),
				"more values than the limit of %d; check that it is a Blacksmith configuration or a register dump",
				MOST_JSON_VALUES);
	return 0;
}

int reader_json(const char *text, struct json_object **object, struct remap_error *error)
{
	int err = check_json_size(text, error);
	const char *rest, *cause;
	json_tokener *tokener;

	if (err)
		return err;
	tokener = json_tokener_new();
	if (!tokener)
		return remap_fail(error, ENOMEM, "out of memory");
	*object = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
	rest = text + min_u64(json_tokener_get_parse_end(tokener), strlen(text));
	cause = json_tokener_error_desc(json_tokener_get_error(tokener));
	json_tokener_free(tokener);
	if (json_object_is_type(*object, json_type_object) && !*reader_skip(rest))
		return 0;
	if (*object)
		cause = "expected one object and nothing else";
	json_object_put(*object);
	return remap_fail_at(error, reader_line_at(text, rest), "bad JSON: %s; correct it", cause);
}

int reader_add_remap(struct map *map, struct view_step step, struct remap_error *error)
{
	if (map->remaps.count == VIEW_MAX_STEPS)
		return remap_fail(error, EINVAL, "more than the limit of %d remaps; remove some",
				  VIEW_MAX_STEPS);
	map->remaps.steps[map->remaps.count++] = step;
	return 0;
}

int reader_add_xor(struct map *map, uint64_t test, uint64_t flip, struct remap_error *error)
{
	if (!test || (test | flip) >> VIEW_BITS)
		return remap_fail(error, EINVAL, "a remap must use row bits 0 to %d",
				  VIEW_BITS - 1);
	if (test & flip)
		return remap_fail(
			error, EINVAL,
			"the remap flips a bit that it tests; take that bit out of the mask");
	return reader_add_remap(map, (struct view_step){ STEP_XOR, test, flip }, error);
}

/* Text pasted from a web page has no-break spaces and code fences. A fence becomes a comment. */
static void copy_plain(char *to, const char *from)
{
	while (*from) {
		if (!strncmp(from, UTF8_NO_BREAK_SPACE, strlen(UTF8_NO_BREAK_SPACE))) {
			*to++ = ' ';
			from += strlen(UTF8_NO_BREAK_SPACE);
		} else {
			*to++ = strncmp(from, "```", 3) ? *from : '#';
			from++;
		}
	}
}

static int read_any(struct map *map, char *text, struct remap_error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].recognize(reader_skip(text)))
			return formats[i].read(map, text, error);
	return remap_fail(
		error, EINVAL,
		"not a map; give a profile (it starts with '%s %d'), a register dump, a .msys file, a Blacksmith configuration, or the output of TRRespass, DRAMA, DRAMDig, AMDRE, DARE or rhoHammer",
		PROFILE_MAGIC, PROFILE_VERSION);
}

/* The timing tools find no column, and most of them no row. */
static int complete(struct map *map, struct remap_error *error)
{
	unsigned int banks = map->functions[MAP_BANK].bits;

	if (!banks || map->functions[MAP_COLUMN].bits)
		return 0;
	if (!map->functions[MAP_ROW].bits)
		return remap_fail_at(
			error, map->lines[MAP_BANK][banks - 1],
			"the file ends with no row bits, so it cannot place rows; give them after its name, as in FILE,row=18-33");
	return functions_add_column(map, error);
}

/* @err is what the format's reader returned. */
static int finish_reading(struct map *map, int err, const char *parameters,
			  struct remap_error *error)
{
	map->measured_on = map->board;
	if (!err && parameters)
		err = profile_read_parameters(map, parameters, error);
	if (!err)
		err = complete(map, error);
	if (!err)
		err = map_finish(map, error);
	if (err)
		map_release(map);
	return err;
}

int map_read_with(struct map *map, const char *text, const char *parameters,
		  struct remap_error *error)
{
	char *copy = calloc(strlen(text) + 1, 1);
	int err;

	*map = BLANK_MAP;
	if (!copy)
		return remap_fail(error, ENOMEM, "out of memory");
	copy_plain(copy, text);
	err = read_any(map, copy, error);
	free(copy);
	return finish_reading(map, err, parameters, error);
}

int map_from_dump(struct map *map, const struct dump *dump, const char *parameters,
		  struct remap_error *error)
{
	*map = BLANK_MAP;
	return finish_reading(map, registers_decode(map, dump, error), parameters, error);
}

int map_read(struct map *map, const char *text, struct remap_error *error)
{
	return map_read_with(map, text, NULL, error);
}

int map_set_parameters(struct map *map, const char *parameters, struct remap_error *error)
{
	int err = profile_read_parameters(map, parameters, error);

	if (err)
		return err;
	return map_finish(map, error);
}

int map_state(struct map *map, const char *parameters, struct remap_error *error)
{
	int err;

	*map = BLANK_MAP;
	reader_copy_text(map->name, MAP_STATED);
	err = parameters ? profile_read_parameters(map, parameters, error) : 0;
	if (!err && !map->row_span)
		return remap_fail(
			error, EINVAL,
			"nothing is stated; if row numbers rise with the address, add the most bytes that one spans, as in " MAP_STATED
			",row-span=2M");
	if (err)
		return err;
	return map_finish(map, error);
}

/* Generations share their maps, and people know their machine as one of them. */
static bool is_alias(const char *name, const char *profile)
{
	static const struct {
		const char *alias, *family;
	} aliases[] = {
		{ "haswell-", "ivyhaswell-" },	      { "ivy-", "ivyhaswell-" },
		{ "skylake-", "skylake-family-" },    { "kabylake-", "skylake-family-" },
		{ "coffeelake-", "skylake-family-" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		size_t alias = strlen(aliases[i].alias), family = strlen(aliases[i].family);

		if (!strncasecmp(name, aliases[i].alias, alias) &&
		    !strncmp(profile, aliases[i].family, family))
			return !strcasecmp(name + alias, profile + family);
	}
	return false;
}

const struct map_profile *map_find_profile(const char *name)
{
	for (const struct map_profile *profile = map_profiles; profile->name; profile++)
		if (!strcasecmp(name, profile->name) || is_alias(name, profile->name))
			return profile;
	return NULL;
}
