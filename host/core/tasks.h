/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which threads work for a process. A set of tasks is a GHashTable of thread ids. */
#ifndef ZEBRAM_CORE_TASKS_H
#define ZEBRAM_CORE_TASKS_H

#include <stdint.h>
#include <sys/types.h>

#include "core/error.h"

/* Ids between white space. NULL gives the empty set. */
GHashTable *tasks_parse(const char *text);

/* For a plain loop: the ids in @tasks, ending with 0. */
pid_t *tasks_list(GHashTable *tasks);

static inline bool tasks_have(GHashTable *tasks, pid_t tid)
{
	return g_hash_table_contains(tasks, GINT_TO_POINTER(tid));
}

/* The threads of @pid and of its descendants, and its vhost workers. None for 0. */
GHashTable *tasks_of(pid_t pid);

/* Before Linux 6.4, vhost workers are kernel threads, which inherit nothing from their owner. */
bool tasks_vhost_inherits(void);
GHashTable *tasks_vhost_workers(pid_t pid);
/* Whether @pid has one that is not among the kernel threads in *@seen, which is then renewed. */
bool tasks_vhost_appeared(pid_t pid, GHashTable **seen);

/* When @tid began, which tells it from a later task with its id; 0 if it has ended. */
uint64_t task_birth(pid_t tid);

#endif
