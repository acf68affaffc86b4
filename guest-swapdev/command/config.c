// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "config.h"
#include "input/keyfile.h"
#include "input/size.h"
#include "profile.h"

#define CONFIG_VERSION 1
#define MAX_OVERCOMMIT 8
#define MAX_SCRUB_SECONDS 86400

const struct option_spec config_table[CONFIG_KEYS] = {
	[KEY_PROFILE] = { "profile", "NAME", "default", "how pages are stored: default, paper..." },
	[KEY_CACHE_SIZE] = { "cache-size", "SIZE", "2%", "cache in safe RAM, or a share of RAM" },
	[KEY_SIZE] = { "size", "SIZE", "auto", "overcommit: a size, or a share of guard memory" },
	[KEY_SCRUB_SECONDS] = { "scrub-seconds", "N", "600", "time to check all pages; 0: never" },
	[KEY_PRIORITY] = { "priority", "N", "32767", "swap priority" },
	[KEY_SWAPPINESS] = { "swappiness", "N", "10", "vm.swappiness while enabled" },
};

static bool parse_share(const char *text, uint64_t whole, uint64_t *bytes)
{
	g_autofree char *number = g_strndup(text, strlen(text) - strlen("%"));
	uint64_t percent;

	if (!number_parse(g_strchomp(number), 0, UINT16_MAX, &percent))
		return false;
	*bytes = whole * percent / 100;
	return true;
}

/* Reads a size, or a percentage of @whole, and rounds it down to whole pages. */
static bool parse_size(const char *text, uint64_t whole, uint64_t max, uint64_t *bytes)
{
	if (g_str_has_suffix(text, "%")) {
		if (!parse_share(text, whole, bytes))
			return false;
	} else if (size_read(text, 10, bytes)) {
		return false;
	}
	*bytes = *bytes / 4096 * 4096;
	return *bytes && *bytes <= max;
}

/* The module has the same table of profiles, and refuses the same ones. */
static bool parse_profile(const char *text, char *name, size_t size)
{
	const struct zint_profile *profile;
	size_t length = strlen(text);

	if (!length || length >= size)
		return false;
	for (size_t i = 0; i <= length; i++)
		name[i] = tolower((unsigned char)text[i]);
	profile = zint_profile_find(name);
	return profile && zint_profile_is_safe(profile);
}

/* Returns NULL, or what to give in place of @text. */
static const char *parse(struct config *config, enum config_id id, const char *text,
			 uint64_t guard_bytes)
{
	uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

	switch (id) {
	case KEY_PROFILE:
		if (parse_profile(text, config->profile, sizeof(config->profile)))
			return NULL;
		return "the name of a profile that is fit for swap, such as default or paper";
	case KEY_CACHE_SIZE:
		if (parse_size(text, ram, ram / 2, &config->cache_bytes))
			return NULL;
		return "from 4K to half of RAM, such as 64M or 2%";
	case KEY_SIZE:
		config->size_bytes = 0;
		if (strcasecmp(text, "auto") == 0 ||
		    parse_size(text, guard_bytes, guard_bytes * MAX_OVERCOMMIT,
			       &config->size_bytes))
			return NULL;
		return "auto, or from 4K to 800% of guard memory, such as 6G or 150%";
	case KEY_SCRUB_SECONDS:
		if (number_parse(text, 0, MAX_SCRUB_SECONDS, &config->scrub_seconds))
			return NULL;
		return "0 to 86400";
	case KEY_PRIORITY:
		return number_parse(text, 0, 32767, &config->priority) ? NULL : "0 to 32767";
	default:
		return number_parse(text, 0, 200, &config->swappiness) ? NULL : "0 to 200";
	}
}

/* Where the value of one key in the file goes. */
struct destination {
	struct config *config;
	enum config_id id;
	uint64_t guard_bytes;
};

static bool parse_key(const char *where, const char *value, void *target, GError **error)
{
	const struct destination *to = target;
	const char *wanted = parse(to->config, to->id, value, to->guard_bytes);

	if (wanted)
		g_set_error(error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_INVALID_VALUE,
			    "%s cannot be '%s'; give %s", where, value, wanted);
	return !wanted;
}

static enum outcome load_file(struct config *config, const char *path, uint64_t guard_bytes)
{
	struct destination to[CONFIG_KEYS];
	unsigned int version;
	struct keyfile_key keys[CONFIG_KEYS + 2] = {
		[CONFIG_KEYS] = { "version", keyfile_number, &version, .required = false },
	};
	g_autoptr(GString) text = NULL;
	g_autoptr(GError) error = NULL;
	enum outcome outcome = file_load(path, &text);

	if (outcome)
		return outcome;
	for (enum config_id id = 0; id < CONFIG_KEYS; id++) {
		to[id] = (struct destination){ config, id, guard_bytes };
		keys[id] = (struct keyfile_key){ config_table[id].name, parse_key, &to[id] };
	}
	if (!keyfile_parse_with(path, text->str, CONFIG_VERSION, keys, KEYFILE_TIGHT_COMMENTS,
				&error))
		return bad_input("%s", error->message);
	return OK;
}

enum outcome config_load(struct config *config, const char *path,
			 const char *const options[CONFIG_KEYS], uint64_t guard_bytes)
{
	struct path usual = path_format("%s" CONFIG_FILE, sysroot);

	for (enum config_id id = 0; id < CONFIG_KEYS; id++)
		parse(config, id, config_table[id].initial, guard_bytes);
	if (!path && file_exists(usual.text))
		path = usual.text;
	if (path) {
		enum outcome outcome = load_file(config, path, guard_bytes);

		if (outcome)
			return outcome;
	}
	for (enum config_id id = 0; id < CONFIG_KEYS; id++) {
		const char *wanted;

		if (!options[id])
			continue;
		wanted = parse(config, id, options[id], guard_bytes);
		if (wanted)
			return bad_input("--%s cannot be '%s'; give %s", config_table[id].name,
					 options[id], wanted);
	}
	return OK;
}
