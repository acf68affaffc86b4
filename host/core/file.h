/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading, removing and locking files. */
#ifndef ZEBRAM_CORE_FILE_H
#define ZEBRAM_CORE_FILE_H

#include <glib/gstdio.h>
#include <unistd.h>

#include "core/error.h"

/* The bytes of @path, or of standard input for "-". More than @limit is bad input. */
GString *file_read(const char *path, size_t limit, GError **error);

/* As file_read(), for text: UTF-16 becomes UTF-8, a BOM goes, and every line ends in LF. */
GString *file_read_text(const char *path, size_t limit, GError **error);

/* A short kernel file without the white space around it, or NULL if it cannot be read. */
char *file_read_value(const char *path);

/* "standard input" for "-", else @path. */
const char *file_title(const char *path);

/* Refuses with @path, errno and @remedy. */
bool file_failed(const char *path, const char *remedy, GError **error);

/* Removes a file or an empty directory, if there is one. */
bool file_remove(const char *path, GError **error);

/*
 * Opens a file for flock(), making it and its directory if need be, or returns -1 with errno.
 * Whoever can read a file can lock it for ever, so only its owner can open this one. It is
 * never removed, since another process may have it open.
 */
int lock_file_open(const char *path);

static inline void close_if_open(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Closes a descriptor, and so drops its lock, at the end of the scope. */
#define AUTO_CLOSE __attribute__((cleanup(close_if_open)))

#endif
