// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The JSON configurations of Blacksmith (github.com/comsec-group/blacksmith).
 * It works inside one 1 GiB page, so its maps stop at address bit 29.
 */
#include <errno.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "remapper/bits.h"
#include "remapper/formats/reader.h"

#define WINDOW_BITS 30

bool blacksmith_recognize(const char *text)
{
	return *text == '{' ||
	       ((!strncmp(text, "//", 2) || !strncmp(text, "/*", 2)) && strchr(text, '{'));
}

static json_object *member(json_object *config, const char *name)
{
	json_object_object_foreach(config, key, value)
		if (!strcasecmp(key, name))
			return value;
	return NULL;
}

/* json-c keeps no positions. A missing key is blamed on the closing brace. */
static unsigned int line_of_key(const char *text, const char *name)
{
	const char *place = strcasestr(text, name);

	if (!place)
		place = strrchr(text, '}');
	return reader_line_at(text, place ?: text);
}

static int add_bit(json_object *number, uint64_t *mask, struct remap_error *error)
{
	int64_t bit =
		json_object_is_type(number, json_type_int) ? json_object_get_int64(number) : -1;

	if (bit < 0 || bit >= MAP_MAX_BITS || *mask & BIT(bit))
		return remap_fail(
			error, EINVAL,
			"%.40s is not an address bit from 0 to %d, or is twice in one XOR; write bits like 13 or [14, 18]",
			json_object_to_json_string(number), MAP_MAX_BITS - 1);
	*mask |= BIT(bit);
	return 0;
}

static int read_mask(json_object *element, uint64_t *mask, struct remap_error *error)
{
	int err = 0;

	if (!json_object_is_type(element, json_type_array))
		return add_bit(element, mask, error);
	for (size_t i = 0; i < json_object_array_length(element) && !err; i++)
		err = add_bit(json_object_array_get_idx(element, i), mask, error);
	return err;
}

/* The lists put the most significant bit first, and count columns in bytes. */
static int read_list(struct map *map, enum map_field field, json_object *config, const char *name,
		     const char *text, struct remap_error *error)
{
	unsigned int line = line_of_key(text, name);
	json_object *list = member(config, name);
	int err = 0;

	if (!json_object_is_type(list, json_type_array) || !json_object_array_length(list))
		return remap_fail_at(error, line, "there is no list of %s; add one", name);
	for (size_t i = json_object_array_length(list); i-- && !err;) {
		uint64_t mask = 0;

		err = read_mask(json_object_array_get_idx(list, i), &mask, error);
		if (err || (field == MAP_COLUMN && !(mask >> MAP_WORD_BITS)))
			continue;
		err = terms_check_mask(mask, error);
		if (!err)
			err = reader_add_mask(map, field, mask, line, error);
	}
	return reader_blame(err, line, error);
}

static int read_config(struct map *map, json_object *config, const char *text,
		       struct remap_error *error)
{
	const struct map_function *row = &map->functions[MAP_ROW];
	json_object *name = member(config, "name");

	snprintf(map->source, sizeof(map->source), "a Blacksmith configuration");
	snprintf(map->confidence, sizeof(map->confidence),
		 "imported; the bank functions may have bits above %d", WINDOW_BITS - 1);
	if (json_object_is_type(name, json_type_string))
		reader_copy_text(map->name, json_object_get_string(name));
	if (read_list(map, MAP_ROW, config, "row_bits", text, error) ||
	    read_list(map, MAP_COLUMN, config, "col_bits", text, error) ||
	    read_list(map, MAP_BANK, config, "bank_bits", text, error))
		return -EINVAL;
	map->partial = true;
	for (unsigned int i = 0; i < row->bits; i++)
		map->partial &= row->masks[i] < BIT(WINDOW_BITS);
	return 0;
}

int blacksmith_read(struct map *map, char *text, struct remap_error *error)
{
	json_object *config;
	int err;

	reader_blank_comments(text);
	err = reader_json(text, &config, error);
	if (err)
		return err;
	err = read_config(map, config, text, error);
	json_object_put(config);
	return err;
}
