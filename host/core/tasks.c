// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "core/file.h"
#include "core/tasks.h"

#define KTHREADD 2
/* In /proc/PID/stat, counted from the state. */
#define START_TIME_FIELD 19

static char *read_proc(pid_t tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", tid, tid, name);

	return file_read_value(path);
}

GHashTable *tasks_parse(const char *text)
{
	GHashTable *tasks = g_hash_table_new(NULL, NULL);
	char *end;

	for (long tid; text && (tid = strtol(text, &end, 10)) > 0; text = end)
		g_hash_table_add(tasks, GINT_TO_POINTER(tid));
	return tasks;
}

pid_t *tasks_list(GHashTable *tasks)
{
	pid_t *list = g_new0(pid_t, g_hash_table_size(tasks) + 1), *next = list;
	GHashTableIter iter;
	void *tid;

	g_hash_table_iter_init(&iter, tasks);
	while (g_hash_table_iter_next(&iter, &tid, NULL))
		*next++ = GPOINTER_TO_INT(tid);
	return list;
}

static pid_t *children_of(pid_t tid)
{
	g_autofree char *text = read_proc(tid, "children");
	g_autoptr(GHashTable) children = tasks_parse(text);

	return tasks_list(children);
}

bool tasks_vhost_inherits(void)
{
	struct utsname kernel;

	return !uname(&kernel) && strverscmp(kernel.release, "6.4") >= 0;
}

/* Any process can take this name, so callers look only among the children of kthreadd. */
static bool is_worker_name(const char *name, pid_t pid)
{
	g_autofree char *wanted = g_strdup_printf("vhost-%d", pid);

	return !g_strcmp0(name, wanted);
}

bool tasks_vhost_appeared(pid_t pid, GHashTable **seen)
{
	g_autofree pid_t *kthreads = children_of(KTHREADD);
	GHashTable *now = tasks_parse(NULL);
	bool appeared = false;

	for (const pid_t *tid = kthreads; *tid; tid++) {
		g_autofree char *name = tasks_have(*seen, *tid) ? NULL : read_proc(*tid, "comm");

		appeared |= is_worker_name(name, pid);
		/* A kernel thread bears its parent's name for a moment. */
		if (g_strcmp0(name, "kthreadd"))
			g_hash_table_add(now, GINT_TO_POINTER(*tid));
	}
	g_hash_table_unref(*seen);
	*seen = now;
	return appeared;
}

GHashTable *tasks_vhost_workers(pid_t pid)
{
	g_autofree pid_t *kthreads = children_of(KTHREADD);
	GHashTable *workers = tasks_parse(NULL);

	for (const pid_t *tid = kthreads; *tid; tid++) {
		g_autofree char *name = read_proc(*tid, "comm");

		if (is_worker_name(name, pid))
			g_hash_table_add(workers, GINT_TO_POINTER(*tid));
	}
	return workers;
}

static void add_threads(pid_t pid, GHashTable *tasks, GQueue *processes)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
	const char *name;

	while (threads && (name = g_dir_read_name(threads))) {
		pid_t tid = strtol(name, NULL, 10);
		g_autofree pid_t *children = children_of(tid);

		if (!g_hash_table_add(tasks, GINT_TO_POINTER(tid)))
			continue;
		for (const pid_t *child = children; *child; child++)
			g_queue_push_tail(processes, GINT_TO_POINTER(*child));
	}
}

GHashTable *tasks_of(pid_t pid)
{
	GHashTable *tasks =
		!pid || tasks_vhost_inherits() ? tasks_parse(NULL) : tasks_vhost_workers(pid);
	GQueue processes = G_QUEUE_INIT;

	for (; pid; pid = GPOINTER_TO_INT(g_queue_pop_head(&processes)))
		add_threads(pid, tasks, &processes);
	return tasks;
}

uint64_t task_birth(pid_t tid)
{
	g_autofree char *stat = read_proc(tid, "stat");
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);

	if (g_strv_length(fields) <= START_TIME_FIELD || strchr("ZX", *fields[0]))
		return 0;
	return g_ascii_strtoull(fields[START_TIME_FIELD], NULL, 10) + 1;
}
