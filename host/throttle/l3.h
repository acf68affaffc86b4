/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which L3 caches a task runs under. AMD gives a class its whole limit on each of them. */
#ifndef ZEBRAM_THROTTLE_L3_H
#define ZEBRAM_THROTTLE_L3_H

#include <sys/types.h>

#include "core/idset.h"

/* Adds the L3s of those @cpus that are online. */
void l3_add_cpus(struct idset *l3s, const struct idset *cpus);

/* Adds those that the affinity of @tid allows now. */
void l3_add_task(struct idset *l3s, pid_t tid);

/* Adds all that the tasks of @pid could reach by changing their own affinity. */
void l3_add_reach(struct idset *l3s, pid_t pid);

/* Keeps @tid, unless it is there already, to the CPUs of @l3s. */
bool l3_confine(pid_t tid, const struct idset *l3s, GError **error);

unsigned int l3_count(const struct idset *l3s);
unsigned int l3_count_online(void);

/* "0,2,3" */
char *l3_format(const struct idset *l3s);

#endif
