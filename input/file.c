// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unicode/ucsdet.h>
#include <unistd.h>

#include "input/error.h"
#include "input/file.h"
#include "input/size.h"

#define DETECTION_BYTES 4096
#define DETECTION_CONFIDENCE 50 /* of 100 */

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
				"%s: larger than the limit of %s; check that it is the right file, which is never longer than that",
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

/*
 * Returns ICU's name for the encoding of @data if that is UTF-16 or UTF-32, and NULL otherwise.
 * Its guesses among the 8-bit encodings are not used: a path in a file must keep its bytes, and
 * XML declares its own encoding.
 */
static char *wide_encoding(const GString *data)
{
	UErrorCode status = U_ZERO_ERROR;
	UCharsetDetector *detector = ucsdet_open(&status);
	const UCharsetMatch *match;
	char *name = NULL;

	ucsdet_setText(detector, data->str, MIN(data->len, DETECTION_BYTES), &status);
	match = ucsdet_detect(detector, &status);
	if (match && ucsdet_getConfidence(match, &status) >= DETECTION_CONFIDENCE &&
	    g_pattern_match_simple("UTF-*E", ucsdet_getName(match, &status)))
		name = g_strdup(ucsdet_getName(match, &status));
	ucsdet_close(detector);
	return name;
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

void text_decode(GString *data)
{
	g_autofree char *encoding = wide_encoding(data);
	g_autofree char *utf8 = NULL;
	size_t used, length;

	if (encoding)
		utf8 = g_convert(data->str, data->len, "UTF-8", encoding, &used, &length, NULL);
	if (utf8)
		g_string_append_len(g_string_truncate(data, 0), utf8, length);
	if (g_str_has_prefix(data->str, "\ufeff"))
		g_string_erase(data, 0, strlen("\ufeff"));
	to_line_feeds(data);
}

GString *file_read_text(const char *path, size_t limit, GError **error)
{
	g_autoptr(GString) text = file_read(path, limit, error);

	if (!text)
		return NULL;
	text_decode(text);
	/* A firmware entry may hold its text as a C string, with the terminator. */
	if (text->len && !text->str[text->len - 1])
		g_string_truncate(text, text->len - 1);
	if (strlen(text->str) != text->len) {
		(void)bad_input(error, "%s: not a text file; save it as UTF-8", file_title(path));
		return NULL;
	}
	return g_steal_pointer(&text);
}
