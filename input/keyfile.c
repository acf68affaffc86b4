// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdint.h>
#include <string.h>

#include "input/error.h"
#include "input/keyfile.h"

struct line {
	unsigned int number;
	char *key;
	char *value; /* NULL if there is no "=" */
};

bool keyfile_text(const char *where, const char *value, void *target, GError **error)
{
	*(char **)target = g_strdup(value);
	return true;
}

bool keyfile_number(const char *where, const char *value, void *target, GError **error)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(value, 10, 0, UINT_MAX, &number, NULL))
		return bad_input(error, "%s: '%s' is not a number; give a small whole one", where,
				 value);
	*(unsigned int *)target = number;
	return true;
}

static char *without_comment(char *text, unsigned int flags)
{
	for (char *mark = text; (mark = strchr(mark, '#')); mark++)
		if ((flags & KEYFILE_TIGHT_COMMENTS) || mark == text || g_ascii_isspace(mark[-1])) {
			*mark = '\0';
			break;
		}
	return g_strstrip(text);
}

static char *without_quotes(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || (*text != '"' && *text != '\'') || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/* Returns the lines that are not blank or comments. They point into @text. */
static GArray *split_lines(char *text, unsigned int flags)
{
	GArray *lines = g_array_new(false, false, sizeof(struct line));

	for (unsigned int number = 1; text; number++) {
		struct line line = { number, NULL, without_comment(strsep(&text, "\n"), flags) };

		if (!*line.value)
			continue;
		line.key = g_strdelimit(g_strchomp(strsep(&line.value, "=")), "_", '-');
		if (line.value)
			line.value = without_quotes(g_strchug(line.value));
		g_array_append_val(lines, line);
	}
	return lines;
}

static bool is_version(const struct line *line)
{
	return line->value && !g_ascii_strcasecmp(line->key, "version");
}

static const struct keyfile_key *find_key(const struct keyfile_key *keys, const char *name)
{
	for (; keys->name; keys++)
		if (!g_ascii_strcasecmp(keys->name, name))
			return keys;
	return NULL;
}

static bool check_version(const char *title, const GArray *lines, unsigned int known, bool required,
			  GError **error)
{
	unsigned int version = 0;

	for (unsigned int i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);
		g_autofree char *where = NULL;

		if (!is_version(line))
			continue;
		where = g_strdup_printf("%s:%u: version", title, line->number);
		if (!keyfile_number(where, line->value, &version, error))
			return false;
		if (version > known)
			return bad_input(error,
					 "%s %u is newer than this program's %u; upgrade zebram",
					 where, version, known);
		required = true;
	}
	if (required && !version)
		return bad_input(error, "%s: no version; add the line 'version = %u'", title,
				 known);
	return true;
}

static bool unknown_key(const char *where, const struct keyfile_key *keys, GError **error)
{
	g_autoptr(GString) names = g_string_new("version");

	for (; keys->name; keys++)
		if (strcmp(keys->name, "version") != 0)
			g_string_append_printf(names, ", %s", keys->name);
	return bad_input(error, "%s: unknown setting; use one of %s", where, names->str);
}

/* @seen has a bit for each of @keys that an earlier line gave. */
static bool apply(const char *title, const struct line *line, const struct keyfile_key *keys,
		  unsigned int flags, uint32_t *seen, GError **error)
{
	g_autofree char *where = g_strdup_printf("%s:%u: %.60s", title, line->number, line->key);
	const struct keyfile_key *key = find_key(keys, line->key);
	bool skips = flags & KEYFILE_SKIP_UNKNOWN;
	uint32_t bit;

	if (!line->value || (!*line->value && !skips))
		return bad_input(error, "%s: no value; write KEY = VALUE", where);
	if (!key && (skips || is_version(line)))
		return true;
	if (!key)
		return unknown_key(where, keys, error);
	bit = 1U << (key - keys);
	if ((*seen & bit) && !key->repeats)
		return bad_input(error, "%s: given twice; it cannot be set twice, so remove one",
				 where);
	*seen |= bit;
	return key->parse(where, line->value, key->target, error);
}

bool keyfile_parse_with(const char *title, const char *text, unsigned int version,
			const struct keyfile_key *keys, unsigned int flags, GError **error)
{
	g_autoptr(GString) copy = g_string_new(text);
	g_autoptr(GArray) lines = NULL;
	uint32_t seen = 0;

	/* No-break spaces come with text that is pasted from a web page. */
	g_string_replace(copy, "\u00a0", " ", 0);
	lines = split_lines(copy->str, flags);
	if (!check_version(title, lines, version, !find_key(keys, "version"), error))
		return false;
	for (unsigned int i = 0; i < lines->len; i++)
		if (!apply(title, &g_array_index(lines, struct line, i), keys, flags, &seen, error))
			return false;
	for (unsigned int i = 0; keys[i].name; i++)
		if (keys[i].required && !(seen & 1U << i))
			return bad_input(error, "%s: no %s; add a line '%s = ...'", title,
					 keys[i].name, keys[i].name);
	return true;
}

bool keyfile_parse(const char *title, const char *text, unsigned int version,
		   const struct keyfile_key *keys, GError **error)
{
	return keyfile_parse_with(title, text, version, keys, 0, error);
}
