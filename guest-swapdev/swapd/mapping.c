// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mapping.h"
#include "report.h"

static struct mapping map(const char *name, int fd, u64 bytes, int flags)
{
	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (start == MAP_FAILED)
		die(EXIT_NO, "%s: cannot be mapped: %m; give a smaller file, or another", name);
	/* A core file would hold the key and the guest's pages. */
	madvise(start, bytes, MADV_DONTDUMP);
	return (struct mapping){ start, bytes };
}

struct mapping mapping_of_file(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	off_t bytes;

	if (fd < 0)
		die(EXIT_USAGE, "%s: %m; give a file that exists and can be written", path);
	if (flock(fd, LOCK_EX | LOCK_NB))
		die(EXIT_NO, "%s: a server uses it already; give each its own files", path);
	bytes = lseek(fd, 0, SEEK_END);
	if (bytes <= 0)
		die(EXIT_USAGE, "%s: has no size; make a file with 'truncate -s SIZE'", path);
	/* Allocate the file now: a later fault on a full file system would raise SIGBUS. */
	if (fallocate(fd, 0, 0, bytes) && errno == ENOSPC)
		die(EXIT_NO, "%s: %m; make room on its file system", path);
	return map(path, fd, bytes, MAP_SHARED);
}

struct mapping mapping_anonymous(u64 bytes)
{
	return map("memory for the index", -1, bytes, MAP_PRIVATE | MAP_ANONYMOUS);
}
