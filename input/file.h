/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the files that people give to our commands, however an editor saved them. */
#ifndef ZEBRAM_INPUT_FILE_H
#define ZEBRAM_INPUT_FILE_H

#include <glib.h>

/* The bytes of @path, or of standard input for "-". More than @limit is bad input. */
GString *file_read(const char *path, size_t limit, GError **error);

/*
 * The one place where bytes become text. UTF-16 and UTF-32 become UTF-8, a byte order mark is
 * dropped, and every line ends in LF. All other bytes stay as they are, including zeros.
 */
void text_decode(GString *data);

/* file_read() and then text_decode(). A file with zero bytes in its text is bad input. */
GString *file_read_text(const char *path, size_t limit, GError **error);

/* The name of @path in a message, which is "standard input" for "-". */
const char *file_title(const char *path);

#endif
