// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <glib.h>

#include "core/lock.h"

int lock_file_open(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	if (g_mkdir_with_parents(directory, 0755))
		return -1;
	return open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
}
