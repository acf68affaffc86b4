// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "core/file.h"
#include "prefetch/flag.h"
#include "prefetch/interface.h"
#include "prefetch/zebram-prefetch.h"

static bool succeeded(int result, GError **error)
{
	if (result >= 0)
		return true;
	if (result == -ENODEV)
		return refuse(
			error,
			"the prefetchers cannot be switched off: zebram-prefetch.ko is not loaded; run 'modprobe zebram-prefetch', which fails on a CPU that it does not support");
	return refuse(error, "%s: %s; let this process use the file", PREFETCH_PATH(PREFETCH_FLAG),
		      g_strerror(-result));
}

bool prefetch_available(GError **error)
{
	return succeeded(zebram_prefetch_is_disabled(), error);
}

bool prefetch_flag_self(GError **error)
{
	return succeeded(zebram_prefetch_disable(), error);
}

bool prefetch_flag_process(pid_t pid, GError **error)
{
	AUTO_CLOSE int fd = -1;

	fd = open(PREFETCH_PATH(PREFETCH_PROCESS), O_WRONLY | O_CLOEXEC);
	if (fd < 0 || dprintf(fd, "%d\n", pid) <= 0)
		return refuse(error, "%s: process %d: %s; load the module, and try again as root",
			      PREFETCH_PATH(PREFETCH_PROCESS), pid, g_strerror(errno));
	return true;
}

bool prefetch_is_flagged(pid_t pid)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
	g_autofree char *list = file_read_value(PREFETCH_PATH(PREFETCH_THREADS));
	g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
	g_auto(GStrv) flagged = NULL;
	const char *thread;

	if (!list || !threads)
		return false;
	flagged = g_strsplit(list, "\n", 0);
	while ((thread = g_dir_read_name(threads))) {
		g_autofree char *path = g_build_filename(folder, thread, NULL);

		/* A thread may have ended since we listed it. */
		if (!g_strv_contains((const char *const *)flagged, thread) && !access(path, F_OK))
			return false;
	}
	return true;
}
