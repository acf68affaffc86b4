// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/file.h"

char *file_read_value(const char *path)
{
	char *value;

	return g_file_get_contents(path, &value, NULL, NULL) ? g_strstrip(value) : NULL;
}

bool file_failed(const char *path, const char *remedy, GError **error)
{
	return refuse(error, "%s: %s; %s", path, g_strerror(errno), remedy);
}

bool file_replace(const char *path, const char *text, size_t length, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (g_file_set_contents_full(path, text, length, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
				     &cause))
		return true;
	return refuse(error, "%s; check the directory's permissions and free space",
		      cause->message);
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
