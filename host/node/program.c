// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "core/file.h"
#include "core/size.h"
#include "node/bind.h"
#include "node/node.h"

/* We always run the system's loader, because the one that a program names could be anything. */
#define LOADER "/lib64/ld-linux-x86-64.so.2"
#define SCRIPT_LINE_BYTES 256 /* as much as the kernel reads */
#define MAX_FILES 1024
#define BATCH 512
#define TRIES 3 /* a page that is locked or under I/O does not migrate */

static void add_file(GPtrArray *files, const char *path)
{
	if (path && files->len < MAX_FILES &&
	    !g_ptr_array_find_with_equal_func(files, path, g_str_equal, NULL))
		g_ptr_array_add(files, g_strdup(path));
}

static int open_file(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* False unless @path is a script. */
static bool add_interpreter(GPtrArray *files, const char *path)
{
	AUTO_CLOSE int file = -1;
	char line[SCRIPT_LINE_BYTES + 1] = "", *rest, *word;
	g_autofree char *found = NULL;

	file = open_file(path);
	if (file < 0 || pread(file, line, SCRIPT_LINE_BYTES, 0) < 2 ||
	    !g_str_has_prefix(line, "#!"))
		return false;
	line[strcspn(line, "\n")] = '\0';
	word = strtok_r(line + 2, " \t", &rest);
	add_file(files, word);
	if (word && g_str_has_suffix(word, "/env") && (word = strtok_r(NULL, " \t", &rest)))
		found = g_find_program_in_path(word);
	add_file(files, found);
	return true;
}

static char *ask_loader(const char *option, const char *path, int *status)
{
	const char *arguments[] = { LOADER, option, path, NULL };
	char *output = NULL;

	*status = -1;
	g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
		     &output, NULL, status, NULL);
	return output;
}

/* As ldd does it. Lines are "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)". */
static void add_libraries(GPtrArray *files, const char *path)
{
	g_autofree char *real = realpath(path, NULL); /* $ORIGIN is where the file itself is */
	g_autofree char *list = NULL;
	char *rest;
	int status;

	if (!real)
		return;
	g_free(ask_loader("--verify", real, &status));
	if (status)
		return;
	list = ask_loader("--list", real, &status);
	if (!list)
		return;
	for (char *line = strtok_r(list, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		char *end = g_strrstr(line, " (0x"), *arrow = strstr(line, " => ");

		if (!end)
			continue;
		*end = '\0';
		line = arrow && arrow < end ? arrow + strlen(" => ") : line + 1;
		if (strchr(line, '/'))
			add_file(files, line);
	}
}

static bool all_on(int node, void **pages, size_t count)
{
	int nodes[BATCH];

	if (syscall(SYS_move_pages, 0, count, pages, NULL, nodes, 0))
		return false;
	for (size_t i = 0; i < count; i++)
		if (nodes[i] != node)
			return false;
	return true;
}

static bool move_batch(int node, char *start, size_t count)
{
	int nodes[BATCH], status[BATCH];
	void *pages[BATCH];

	for (size_t i = 0; i < count; i++) {
		pages[i] = start + i * FRAME_BYTES;
		nodes[i] = node;
	}
	for (int try = 0;; try++) {
		/* Only mapped pages move. Unlike a read, this cannot raise SIGBUS. */
		if (madvise(start, count * FRAME_BYTES, MADV_POPULATE_READ))
			return false;
		if (all_on(node, pages, count))
			return true;
		if (try == TRIES)
			return false;
		if (syscall(SYS_move_pages, 0, count, pages, nodes, status, MPOL_MF_MOVE_ALL) < 0 &&
		    errno == EPERM)
			syscall(SYS_move_pages, 0, count, pages, nodes, status, MPOL_MF_MOVE);
	}
}

static bool move_file(int node, const char *path)
{
	AUTO_CLOSE int file = -1;
	bool moved = true;
	struct stat about;
	size_t pages;
	char *start;

	file = open_file(path);
	if (file < 0 || fstat(file, &about) || !S_ISREG(about.st_mode))
		return false;
	if (!about.st_size)
		return true;
	start = mmap(NULL, about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	if (start == MAP_FAILED)
		return false;
	pages = (about.st_size + FRAME_BYTES - 1) / FRAME_BYTES;
	for (size_t done = 0; done < pages; done += BATCH)
		moved &= move_batch(node, start + done * FRAME_BYTES, MIN(BATCH, pages - done));
	munmap(start, about.st_size);
	return moved;
}

static GPtrArray *files_of(const char *path)
{
	g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(g_free);
	GPtrArray *files = g_ptr_array_new_with_free_func(g_free);

	add_file(programs, path);
	for (unsigned int i = 0; i < programs->len; i++) {
		add_file(files, programs->pdata[i]);
		if (!add_interpreter(programs, programs->pdata[i]))
			add_libraries(files, programs->pdata[i]);
	}
	return files;
}

bool node_load_program(int node, const char *path, GError **error)
{
	g_autoptr(GPtrArray) files = files_of(path);
	g_autoptr(GString) left = g_string_new(NULL);

	for (unsigned int i = 0; i < files->len; i++)
		if (!move_file(node, files->pdata[i]))
			g_string_append_printf(left, "%s%s", left->len ? ", " : "",
					       (char *)files->pdata[i]);
	if (left->len)
		return refuse(
			error, "%s: some pages stay in ordinary rows; %s", left->str,
			geteuid() ? "have root run 'zebram node load' on the program"
				  : "check that it is a readable file and that the node has room");
	return true;
}
