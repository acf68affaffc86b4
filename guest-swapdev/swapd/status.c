// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "interface.h"
#include "record.h"
#include "report.h"
#include "status.h"

_Static_assert(ZINT_RECORD_MAX <= SWAPD_MAX_RECORD_BYTES, "readers would refuse such a record");

static const char *status_path;
static struct swapd_status status = { .version = SWAPD_STATUS_VERSION };

static u64 time_of_day_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (u64)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int write_and_close(int fd)
{
	ssize_t written = write(fd, &status, sizeof(status));
	int err = 0;

	if (written < 0)
		err = -errno;
	else if (written != sizeof(status))
		err = -ENOSPC;
	close(fd);
	return err;
}

/* @flags are those of renameat2(). mkostemp() gives the file mode 0600. */
static int put_in_place(unsigned int flags)
{
	char draft[PATH_MAX];
	int fd, err;

	if (snprintf(draft, sizeof(draft), "%s.XXXXXX", status_path) >= (int)sizeof(draft))
		return -ENAMETOOLONG;
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = write_and_close(fd);
	if (!err && renameat2(AT_FDCWD, draft, AT_FDCWD, status_path, flags))
		err = -errno;
	if (err)
		unlink(draft);
	return err;
}

static void status_close(void)
{
	unlink(status_path);
}

void status_open(const char *path)
{
	int err;

	status_path = path;
	status.started_us = time_of_day_us();
	err = put_in_place(RENAME_NOREPLACE);
	if (err == -EEXIST)
		die(EXIT_NO, "%s: exists; remove it if no server uses it", path);
	if (err)
		die(EXIT_USAGE, "%s: %s; give a path in a directory that you can write", path,
		    strerror(-err));
	atexit(status_close);
}

void status_add_flip(const struct zstore_flip *flip)
{
	status.flips[status.nr_flips++ % SWAPD_STATUS_FLIPS] = (struct swapd_flip){
		.time_us = time_of_day_us(),
		.offset = flip->offset,
		.bytes = flip->bytes,
		.bits = flip->bits,
	};
}

#define COPY(name, field, kind, description) .name = stats.field,

static struct swapd_counters counters_of(struct zstore *store)
{
	struct zstore_stats stats;

	zstore_get_stats(store, &stats);
	return (struct swapd_counters){ ZSD_STATS(COPY) };
}

/* The guest's pages would end with the server, so a full /run must not end it. */
void status_publish(struct zstore *store)
{
	static bool failing;
	struct swapd_counters counters;
	int err;

	if (!status_path)
		return;
	/* Every flip also moves a counter, so comparing these is enough. */
	counters = counters_of(store);
	if (!failing && !memcmp(&counters, &status.counters, sizeof(counters)))
		return;
	status.counters = counters;
	err = put_in_place(0);
	if (err && !failing)
		say("%s: cannot be brought up to date: %s; make room on its file system",
		    status_path, strerror(-err));
	failing = err;
}
