// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/file.h"
#include "core/tasks.h"
#include "throttle/resctrl.h"

#define NO_HARDWARE                                                                                \
	"this CPU or kernel cannot limit memory bandwidth; throttling needs a CPU with the 'mba' flag, and no rdt=!mba"

#define LOCK_TRIES 50
#define LOCK_PAUSE_MICROSECONDS 20000

bool resctrl_is_mounted(void)
{
	struct statfs fs;

	return !statfs(RESCTRL_ROOT, &fs) && fs.f_type == RDTGROUP_SUPER_MAGIC;
}

bool resctrl_mount(GError **error)
{
	int cause;

	if (!g_file_test(RESCTRL_ROOT, G_FILE_TEST_IS_DIR))
		return refuse(error, NO_HARDWARE);
	if (resctrl_is_mounted() || !mount("resctrl", RESCTRL_ROOT, "resctrl", 0, NULL))
		return true;
	cause = errno;
	/* Someone else may have been quicker. */
	if (!resctrl_is_mounted())
		return refuse(error, RESCTRL_ROOT ": cannot mount: %s; %s", g_strerror(cause),
			      cause == EBUSY ? "bind the existing mount here" : "run this as root");
	return true;
}

static char *read_file(const Resctrl *resctrl, const char *group, const char *name)
{
	g_autofree char *path = g_build_filename(resctrl->root, group, name, NULL);

	return file_read_value(path);
}

/* Reports errno with what the kernel has to say about it. */
static bool failed(const Resctrl *resctrl, const char *path, GError **error)
{
	int cause = errno;
	g_autofree char *status = read_file(resctrl, "info", "last_cmd_status");

	if (cause == EACCES || cause == EPERM)
		return refuse(error, "%s: %s; run this as root", path, g_strerror(cause));
	return refuse(
		error, "%s: %s (resctrl says '%s'); %s", path, g_strerror(cause), status ?: "",
		cause == ENOSPC
			? "no class of service is left, so share a tenant, pin tenants to different L3 caches, or remove another program's group"
			: "look for another program that changes this group");
}

/* resctrl takes each write as one command. */
static bool write_once(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC), cause;
	bool written;

	if (fd < 0)
		return false;
	written = write(fd, text, strlen(text)) >= 0;
	cause = errno;
	close(fd);
	errno = cause;
	return written;
}

/* With mba_MBps, limits are targets of a feedback loop that runs once a second. */
static bool counts_megabytes(void)
{
	g_autofree char *mounts = file_read_value("/proc/self/mounts");

	return mounts &&
	       g_regex_match_simple(" resctrl \\S*\\bmba_MBps\\b", mounts, G_REGEX_RAW, 0);
}

/* With the option cdp, the kernel lists the L3 cache once for code and once for data. */
static bool splits_code_and_data(const Resctrl *resctrl)
{
	g_autofree char *schemata = read_file(resctrl, "", "schemata");

	return schemata && strstr(schemata, "L3CODE:");
}

static bool describe(Resctrl *resctrl, GError **error)
{
	g_autofree char *linear = read_file(resctrl, "info/MB", "delay_linear");
	g_autoptr(GArray) limits = resctrl_limits(resctrl, "");

	if (!linear || !limits->len)
		return refuse(error, NO_HARDWARE);
	if (counts_megabytes())
		return refuse(
			error,
			"%s: with the option mba_MBps, limits bound nothing; mount it without",
			resctrl->root);
	/* The kernel supports Intel's scale only where it is linear, and calls AMD's not so. */
	resctrl->vendor = g_str_equal(linear, "0") ? LIMIT_AMD : LIMIT_INTEL;
	/* AMD's CPUs then give class N the limit in register 2N, and the kernel writes it to N. */
	if (resctrl->vendor == LIMIT_AMD && splits_code_and_data(resctrl))
		return refuse(
			error,
			"%s: with the option cdp, a group's limit does not reach its tasks; unmount it and mount it without cdp",
			resctrl->root);
	for (unsigned int i = 0; i < limits->len; i++)
		idset_include(&resctrl->l3s, g_array_index(limits, struct resctrl_limit, i).l3);
	return true;
}

/*
 * Programs that use resctrl hold this lock for a moment, but any user can hold it for ever. So
 * after a second we go on without it. That is safe, because the kernel makes each command atomic,
 * we write only to our own groups, and the ledger's lock keeps our own processes apart.
 */
static void lock_if_possible(int root, int lock)
{
	for (unsigned int i = 0; i < LOCK_TRIES; i++) {
		if (!flock(root, lock | LOCK_NB))
			return;
		g_usleep(LOCK_PAUSE_MICROSECONDS);
	}
}

Resctrl *resctrl_open(const char *root, int lock, GError **error)
{
	g_autoptr(Resctrl) resctrl = g_new0(Resctrl, 1);

	resctrl->root = g_strdup(root);
	resctrl->lock = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (resctrl->lock < 0) {
		(void)refuse(error, "%s: %s; mount resctrl there", root, g_strerror(errno));
		return NULL;
	}
	lock_if_possible(resctrl->lock, lock);
	if (!describe(resctrl, error))
		return NULL;
	return g_steal_pointer(&resctrl);
}

void resctrl_close(Resctrl *resctrl)
{
	if (resctrl->lock >= 0)
		close(resctrl->lock);
	g_free(resctrl->root);
	g_free(resctrl);
}

bool resctrl_has(const Resctrl *resctrl, const char *group)
{
	g_autofree char *path = g_build_filename(resctrl->root, group, "schemata", NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

GPtrArray *resctrl_groups(const Resctrl *resctrl)
{
	g_autoptr(GDir) root = g_dir_open(resctrl->root, 0, NULL);
	GPtrArray *groups = g_ptr_array_new_with_free_func(g_free);
	const char *name;

	while (root && (name = g_dir_read_name(root)))
		if (resctrl_has(resctrl, name))
			g_ptr_array_add(groups, g_strdup(name));
	return groups;
}

bool resctrl_create(const Resctrl *resctrl, const char *group, GError **error)
{
	g_autofree char *path = g_build_filename(resctrl->root, group, NULL);

	if (!g_mkdir(path, 0755) || errno == EEXIST)
		return true;
	return failed(resctrl, path, error);
}

bool resctrl_remove(const Resctrl *resctrl, const char *group, GError **error)
{
	g_autofree char *path = g_build_filename(resctrl->root, group, NULL);

	if (!rmdir(path) || errno == ENOENT)
		return true;
	return failed(resctrl, path, error);
}

/* "0=2048;1=  16" */
static void parse_limits(const char *text, GArray *limits)
{
	g_auto(GStrv) terms = g_strsplit(text, ";", -1);

	for (char **term = terms; *term; term++) {
		g_auto(GStrv) sides = g_strsplit(*term, "=", 2);
		struct resctrl_limit limit;

		if (g_strv_length(sides) == 2 &&
		    number_parse(g_strstrip(sides[0]), 0, IDSET_SIZE - 1, &limit.l3) &&
		    number_parse(g_strstrip(sides[1]), 0, UINT_MAX, &limit.value))
			g_array_append_val(limits, limit);
	}
}

GArray *resctrl_limits(const Resctrl *resctrl, const char *group)
{
	g_autofree char *schemata = read_file(resctrl, group, "schemata");
	g_auto(GStrv) lines = g_strsplit(schemata ?: "", "\n", -1);
	GArray *limits = g_array_new(false, false, sizeof(struct resctrl_limit));

	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(g_strchug(*line), "MB:"))
			parse_limits(*line + strlen("MB:"), limits);
	return limits;
}

static bool includes(const GArray *limits, const struct resctrl_limit *limit)
{
	for (unsigned int i = 0; i < limits->len; i++)
		if (!memcmp(&g_array_index(limits, struct resctrl_limit, i), limit, sizeof(*limit)))
			return true;
	return false;
}

bool resctrl_set_limits(const Resctrl *resctrl, const char *group, const GArray *limits,
			GError **error)
{
	const struct resctrl_limit *wanted = (const void *)limits->data;
	g_autofree char *path = g_build_filename(resctrl->root, group, "schemata", NULL);
	g_autoptr(GString) line = g_string_new("MB:");
	g_autoptr(GArray) found = NULL;

	for (unsigned int i = 0; i < limits->len; i++)
		g_string_append_printf(line, "%u=%u%c", wanted[i].l3, wanted[i].value,
				       i + 1 < limits->len ? ';' : '\n');
	if (limits->len && !write_once(path, line->str))
		return failed(resctrl, path, error);
	/* The kernel rounds up to the hardware's steps, and says nothing. */
	found = resctrl_limits(resctrl, group);
	for (unsigned int i = 0; i < limits->len; i++)
		if (!includes(found, &wanted[i]))
			return refuse(
				error,
				"%s: the limit %u for L3 %u does not read back; this CPU's steps are not supported",
				path, wanted[i].value, wanted[i].l3);
	return true;
}

GHashTable *resctrl_tasks(const Resctrl *resctrl, const char *group)
{
	g_autofree char *text = read_file(resctrl, group, "tasks");

	return tasks_parse(text);
}

bool resctrl_add_task(const Resctrl *resctrl, const char *group, pid_t tid, GError **error)
{
	g_autofree char *path = g_build_filename(resctrl->root, group, "tasks", NULL);
	g_autofree char *text = g_strdup_printf("%d\n", tid);

	if (write_once(path, text) || errno == ESRCH)
		return true;
	return failed(resctrl, path, error);
}
