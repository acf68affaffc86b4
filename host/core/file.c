// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/file.h"
#include "core/size.h"

#define UTF8_BOM "\xef\xbb\xbf"

const char *file_title(const char *path)
{
	return strcmp(path, "-") != 0 ? path : "standard input";
}

static bool unreadable(const char *path, GError **error)
{
	return bad_input(error, "%s: %s; name a file that you can read", file_title(path),
			 strerror(errno));
}

static bool read_all(int fd, const char *path, size_t limit, GString *data, GError **error)
{
	char chunk[65536];
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0) {
		if ((size_t)got > limit - data->len)
			return bad_input(
				error,
				"%s: larger than the limit of %s; check that it is the right file",
				file_title(path), human(limit));
		g_string_append_len(data, chunk, got);
	}
	return !got || unreadable(path, error);
}

GString *file_read(const char *path, size_t limit, GError **error)
{
	int fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	g_autoptr(GString) data = g_string_new(NULL);
	bool good;

	if (fd < 0) {
		unreadable(path, error);
		return NULL;
	}
	good = read_all(fd, path, limit, data, error);
	close(fd);
	return good ? g_steal_pointer(&data) : NULL;
}

static bool to_utf8(GString *text)
{
	g_autofree char *converted = NULL;
	size_t length;

	if (g_str_has_prefix(text->str, UTF8_BOM))
		g_string_erase(text, 0, strlen(UTF8_BOM));
	if (!g_str_has_prefix(text->str, "\xff\xfe") && !g_str_has_prefix(text->str, "\xfe\xff"))
		return true;
	converted = g_convert(text->str, text->len, "UTF-8", "UTF-16", NULL, &length, NULL);
	if (!converted)
		return false;
	g_string_append_len(g_string_truncate(text, 0), converted, length);
	return true;
}

static void to_line_feeds(GString *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->len; i++)
		if (text->str[i] != '\r')
			text->str[kept++] = text->str[i];
		else if (text->str[i + 1] != '\n')
			text->str[kept++] = '\n';
	g_string_truncate(text, kept);
}

GString *file_read_text(const char *path, size_t limit, GError **error)
{
	g_autoptr(GString) text = file_read(path, limit, error);

	if (!text)
		return NULL;
	if (!to_utf8(text) || memchr(text->str, 0, text->len)) {
		(void)bad_input(error, "%s: not a text file; save it as UTF-8", file_title(path));
		return NULL;
	}
	to_line_feeds(text);
	return g_steal_pointer(&text);
}

char *file_read_value(const char *path)
{
	char *value;

	return g_file_get_contents(path, &value, NULL, NULL) ? g_strstrip(value) : NULL;
}

bool file_failed(const char *path, const char *remedy, GError **error)
{
	return refuse(error, "%s: %s; %s", path, g_strerror(errno), remedy);
}

bool file_remove(const char *path, GError **error)
{
	if (g_remove(path) && errno != ENOENT)
		return file_failed(path, "remove it by hand", error);
	return true;
}

int lock_file_open(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	if (g_mkdir_with_parents(directory, 0755))
		return -1;
	return open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
}
