/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Replacing, removing and locking files, and reading those of the kernel. */
#ifndef ZEBRAM_CORE_FILE_H
#define ZEBRAM_CORE_FILE_H

#include <glib/gstdio.h>
#include <unistd.h>

#include "core/error.h"
#include "input/file.h"

/* A short kernel file without the white space around it, or NULL if it cannot be read. */
char *file_read_value(const char *path);

/* Refuses with @path, errno and @remedy. */
bool file_failed(const char *path, const char *remedy, GError **error);

/* Replaces @path atomically, with a file that all can read. */
bool file_replace(const char *path, const char *text, size_t length, GError **error);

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
