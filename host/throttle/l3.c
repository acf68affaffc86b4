// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "core/file.h"
#include "core/tasks.h"
#include "throttle/l3.h"

#define CPU_FOLDER "/sys/devices/system/cpu"
#define CGROUP_ROOT "/sys/fs/cgroup"

/* -1 for a CPU that is offline. */
static int l3_of(unsigned int cpu)
{
	static int known[IDSET_SIZE]; /* the id plus one */

	for (unsigned int index = 0; !known[cpu]; index++) {
		g_autofree char *cache =
			g_strdup_printf(CPU_FOLDER "/cpu%u/cache/index%u/", cpu, index);
		g_autofree char *level_path = g_strconcat(cache, "level", NULL);
		g_autofree char *id_path = g_strconcat(cache, "id", NULL);
		g_autofree char *level = file_read_value(level_path);
		g_autofree char *id = file_read_value(id_path);

		if (!level)
			break;
		if (id && g_str_equal(level, "3"))
			known[cpu] = strtoul(id, NULL, 10) % IDSET_SIZE + 1;
	}
	return known[cpu] - 1;
}

static struct idset online_cpus(void)
{
	g_autofree char *text = file_read_value(CPU_FOLDER "/online");
	struct idset cpus = {};

	idset_add(&cpus, text, NULL);
	return cpus;
}

void l3_add_cpus(struct idset *l3s, const struct idset *cpus)
{
	for (unsigned int cpu = 0; cpu < IDSET_SIZE; cpu++)
		if (idset_has(cpus, cpu) && l3_of(cpu) >= 0)
			idset_include(l3s, l3_of(cpu));
}

/* An idset has the layout of the kernel's CPU mask. */
void l3_add_task(struct idset *l3s, pid_t tid)
{
	struct idset cpus = {};

	if (!sched_getaffinity(tid, sizeof(cpus), (cpu_set_t *)&cpus))
		l3_add_cpus(l3s, &cpus);
}

/* The CPUs of the nearest cgroup above @tid that has a cpuset. Without cgroup v2, every CPU. */
static struct idset cpuset_of(pid_t tid)
{
	g_autofree char *list = g_strdup_printf("/proc/%d/cgroup", tid);
	g_autofree char *cgroup = file_read_value(list);
	char *end = cgroup && g_str_has_prefix(cgroup, "0::/") ? strchr(cgroup, '\0') : NULL;
	struct idset cpus = {};

	for (; end && idset_empty(&cpus); end = strrchr(cgroup, '/')) {
		g_autofree char *path = NULL;
		g_autofree char *text = NULL;

		*end = '\0';
		path = g_strconcat(CGROUP_ROOT, cgroup + strlen("0::"), "/cpuset.cpus.effective",
				   NULL);
		text = file_read_value(path);
		idset_add(&cpus, text, NULL);
	}
	return idset_empty(&cpus) ? online_cpus() : cpus;
}

void l3_add_reach(struct idset *l3s, pid_t pid)
{
	g_autoptr(GHashTable) tasks = tasks_of(pid);
	g_autofree pid_t *tids = tasks_list(tasks);

	for (const pid_t *tid = tids; *tid; tid++) {
		struct idset cpus = cpuset_of(*tid);

		if (task_birth(*tid))
			l3_add_cpus(l3s, &cpus);
	}
}

bool l3_confine(pid_t tid, const struct idset *l3s, GError **error)
{
	struct idset online = online_cpus(), now = {}, cpus = {};

	l3_add_task(&now, tid);
	if (idset_covers(l3s, &now))
		return true;
	for (unsigned int cpu = 0; cpu < IDSET_SIZE; cpu++)
		if (idset_has(&online, cpu) && idset_has(l3s, l3_of(cpu)))
			idset_include(&cpus, cpu);
	if (!sched_setaffinity(tid, sizeof(cpus), (cpu_set_t *)&cpus) || errno == ESRCH)
		return true;
	return refuse(error, "task %d cannot be kept to its tenant's CPUs: %s; widen its cpuset",
		      tid, g_strerror(errno));
}

unsigned int l3_count(const struct idset *l3s)
{
	unsigned int count = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(l3s->words); i++)
		count += __builtin_popcountll(l3s->words[i]);
	return count;
}

char *l3_format(const struct idset *l3s)
{
	GString *text = g_string_new(NULL);

	for (unsigned int id = 0; id < IDSET_SIZE; id++)
		if (idset_has(l3s, id))
			g_string_append_printf(text, "%s%u", text->len ? "," : "", id);
	return g_string_free(text, false);
}

unsigned int l3_count_online(void)
{
	struct idset cpus = online_cpus(), l3s = {};

	l3_add_cpus(&l3s, &cpus);
	return l3_count(&l3s) ?: 1;
}
