// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdint.h>
#include <string.h>

#include "core/keyfile.h"

struct line {
	unsigned int number;
	char *key;
	char *value; /* NULL if there is no "=" */
};

bool setting_text(const char *where, const char *value, void *target, GError **error)
{
	*(char **)target = g_strdup(value);
	return true;
}

bool setting_number(const char *where, const char *value, void *target, GError **error)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(value, 10, 0, UINT_MAX, &number, NULL))
		return bad_input(error, "%s: '%s' is not a number; give a small whole one", where,
				 value);
	*(unsigned int *)target = number;
	return true;
}

static char *without_comment(char *text)
{
	for (char *mark = text; (mark = strchr(mark, '#')); mark++)
		if (mark == text || g_ascii_isspace(mark[-1])) {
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

/* The lines that say something. They point into @text. */
static GArray *split_lines(char *text)
{
	GArray *lines = g_array_new(false, false, sizeof(struct line));

	for (unsigned int number = 1; text; number++) {
		struct line line = { number, NULL, without_comment(strsep(&text, "\n")) };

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

static bool check_version(const char *title, const GArray *lines, unsigned int known,
			  GError **error)
{
	unsigned int version = 0;

	for (unsigned int i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);
		g_autofree char *where = NULL;

		if (!is_version(line))
			continue;
		where = g_strdup_printf("%s:%u: version", title, line->number);
		if (!setting_number(where, line->value, &version, error))
			return false;
		if (version > known)
			return bad_input(error,
					 "%s %u is newer than this program's %u; upgrade zebram",
					 where, version, known);
	}
	return version ||
	       bad_input(error, "%s: no version; add the line 'version = %u'", title, known);
}

static bool unknown_key(const char *where, const struct setting *settings, GError **error)
{
	g_autoptr(GString) keys = g_string_new("version");

	for (; settings->key; settings++)
		g_string_append_printf(keys, ", %s", settings->key);
	return bad_input(error, "%s: unknown setting; use one of %s", where, keys->str);
}

static bool apply(const char *title, const struct line *line, const struct setting *settings,
		  uint32_t *seen, GError **error)
{
	g_autofree char *where = g_strdup_printf("%s:%u: %.60s", title, line->number, line->key);
	unsigned int i = 0;

	if (!line->value || !*line->value)
		return bad_input(error, "%s: no value; write KEY = VALUE", where);
	while (settings[i].key && g_ascii_strcasecmp(settings[i].key, line->key) != 0)
		i++;
	if (!settings[i].key)
		return unknown_key(where, settings, error);
	if ((*seen & 1U << i) && !settings[i].repeats)
		return bad_input(error, "%s: given twice; remove one", where);
	*seen |= 1U << i;
	return settings[i].parse(where, line->value, settings[i].target, error);
}

bool settings_parse(const char *title, const char *text, unsigned int version,
		    const struct setting *settings, GError **error)
{
	g_autoptr(GString) copy = g_string_new(text);
	g_autoptr(GArray) lines = NULL;
	uint32_t seen = 0;

	/* No-break spaces come with text that is pasted from a web page. */
	g_string_replace(copy, "\u00a0", " ", 0);
	lines = split_lines(copy->str);
	if (!check_version(title, lines, version, error))
		return false;
	for (unsigned int i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);

		if (!is_version(line) && !apply(title, line, settings, &seen, error))
			return false;
	}
	for (unsigned int i = 0; settings[i].key; i++)
		if (settings[i].required && !(seen & 1U << i))
			return bad_input(error, "%s: no %s; add a line '%s = ...'", title,
					 settings[i].key, settings[i].key);
	return true;
}

bool settings_write(const char *path, const char *text, size_t length, GError **error)
{
	g_autoptr(GError) cause = NULL;

	return g_file_set_contents_full(path, text, length, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
					&cause) ||
	       refuse(error, "%s; check the directory's permissions and free space",
		      cause->message);
}
