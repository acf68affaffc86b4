/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages, and the small files of /sys and /proc. */
#ifndef ZEBRAM_SWAP_UTIL_H
#define ZEBRAM_SWAP_UTIL_H

#include <glib.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The exit status. A function that returns one other than OK has already said why. */
enum outcome {
	OK,
	REFUSED,
	BAD_INPUT
};

void say(const char *format, ...) PRINTF(1);

#define refuse(...) (say(__VA_ARGS__), REFUSED)
#define bad_input(...) (say(__VA_ARGS__), BAD_INPUT)

/* Where /sys, /proc and /etc are: "" for the running system. */
extern const char *sysroot;

struct path {
	char text[PATH_MAX];
};

struct path path_format(const char *format, ...) PRINTF(1);

/* A path below the sysroot, valid until the end of the full expression. */
#define rooted(format, ...) (path_format("%s" format, sysroot, ##__VA_ARGS__).text)

bool file_exists(const char *path);

/* Reads up to @size bytes. Returns how many, or a negative errno. */
ssize_t file_read_into(const char *path, void *buffer, size_t size);

/* Reads the first line, without its end. Returns 0 or a negative errno. */
int file_read_line(const char *path, char *line, size_t size);

/* Reads the manifest or swap.conf into *@text, which the caller frees. */
enum outcome file_load(const char *path, GString **text);

bool number_parse(const char *text, uint64_t min, uint64_t max, uint64_t *number);

/* Uses a single write(), as sysfs demands. Returns 0 or a negative errno. */
int file_write(const char *path, const char *format, ...) PRINTF(2);

/* Whether @module is in the kernel, after running modprobe if it was not. */
bool module_load(const char *module);

#endif
