// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "input/file.h"
#include "util.h"

#define MAX_FILE_BYTES 16384

const char *sysroot = "";

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("zebram-swap: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
}

struct path path_format(const char *format, ...)
{
	struct path path;
	va_list args;

	va_start(args, format);
	/* A truncated path could name another file, so return an empty one, which fails. */
	if (vsnprintf(path.text, sizeof(path.text), format, args) >= (int)sizeof(path.text))
		path.text[0] = '\0';
	va_end(args);
	return path;
}

bool file_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

ssize_t file_read_into(const char *path, void *buffer, size_t size)
{
	FILE *file = fopen(path, "re");
	ssize_t length;

	if (!file)
		return -errno;
	length = fread(buffer, 1, size, file);
	if (ferror(file))
		length = -errno;
	fclose(file);
	return length;
}

int file_read_line(const char *path, char *line, size_t size)
{
	ssize_t length = file_read_into(path, line, size - 1);

	line[length < 0 ? 0 : length] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return length < 0 ? length : 0;
}

enum outcome file_load(const char *path, GString **text)
{
	g_autoptr(GError) error = NULL;

	if (access(path, R_OK) && errno == EACCES)
		return refuse("%s: permission denied; run as root", path);
	*text = file_read_text(path, MAX_FILE_BYTES, &error);
	return *text ? OK : bad_input("%s", error->message);
}

bool number_parse(const char *text, uint64_t min, uint64_t max, uint64_t *number)
{
	return g_ascii_string_to_unsigned(text, 10, min, max, number, NULL);
}

int file_write(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	va_list args;
	int err;

	if (fd < 0)
		return -errno;
	va_start(args, format);
	err = vdprintf(fd, format, args) < 0 ? -errno : 0;
	va_end(args);
	close(fd);
	return err;
}

bool module_load(const char *module)
{
	char *argv[] = { "modprobe", (char *)module, NULL };
	pid_t child;

	if (!*sysroot && !file_exists(rooted("/sys/module/%s", module)) &&
	    (posix_spawnp(&child, argv[0], NULL, NULL, argv, environ) == 0 ||
	     posix_spawn(&child, "/sbin/modprobe", NULL, NULL, argv, environ) == 0))
		waitpid(child, NULL, 0);
	return file_exists(rooted("/sys/module/%s", module));
}
