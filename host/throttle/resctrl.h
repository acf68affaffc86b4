/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's resctrl file system. A class of service is a group, a folder, in its root. */
#ifndef ZEBRAM_THROTTLE_RESCTRL_H
#define ZEBRAM_THROTTLE_RESCTRL_H

#include <sys/types.h>

#include "core/idset.h"
#include "throttle/plan.h"

#define RESCTRL_ROOT "/sys/fs/resctrl"

typedef struct resctrl {
	char *root;
	int lock; /* flock() on the root, as the kernel's manual asks of every user */
	enum limit_vendor vendor;
	struct idset l3s;
} Resctrl;

/* The limit of one class on one L3. */
struct resctrl_limit {
	unsigned int l3, value;
};

bool resctrl_is_mounted(void);

/* Mounts RESCTRL_ROOT unless it is mounted. */
bool resctrl_mount(GError **error);

/* Holds the lock, LOCK_SH or LOCK_EX, until it is closed, unless another program keeps it. */
Resctrl *resctrl_open(const char *root, int lock, GError **error);
void resctrl_close(Resctrl *resctrl);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resctrl, resctrl_close)

/* The names of all groups but the default, other programs' too. */
GPtrArray *resctrl_groups(const Resctrl *resctrl);
bool resctrl_has(const Resctrl *resctrl, const char *group);
/* Succeeds if it exists. */
bool resctrl_create(const Resctrl *resctrl, const char *group, GError **error);
bool resctrl_remove(const Resctrl *resctrl, const char *group, GError **error);

/* struct resctrl_limit; empty if there is no such group. "" is the default group. */
GArray *resctrl_limits(const Resctrl *resctrl, const char *group);
/* Changes only the L3s that @limits names, and reads them back. */
bool resctrl_set_limits(const Resctrl *resctrl, const char *group, const GArray *limits,
			GError **error);

/* A set of thread ids. */
GHashTable *resctrl_tasks(const Resctrl *resctrl, const char *group);
/* A thread that has ended is no error. */
bool resctrl_add_task(const Resctrl *resctrl, const char *group, pid_t tid, GError **error);

#endif
