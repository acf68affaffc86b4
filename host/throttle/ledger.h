/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which tenant has which class, and who belongs to it: what resctrl cannot record.
 * The file is replaced whole, under LEDGER_LOCK, and goes with a reboot.
 */
#ifndef ZEBRAM_THROTTLE_LEDGER_H
#define ZEBRAM_THROTTLE_LEDGER_H

#include "throttle/resctrl.h"

#define LEDGER_PATH "/run/zebram/throttle"
#define LEDGER_LOCK "/run/zebram/throttle.lock"
/* All processes of a tenant are one member, since nothing records who descends from whom. */
#define MEMBER_PROCESSES "processes"

struct member {
	char *id;	/* a VM's domain name, or MEMBER_PROCESSES */
	char *vm;	/* NULL for processes */
	pid_t pid;	/* QEMU, once there is one */
	uint64_t birth; /* of @pid; until then the monotonic time of reserving */
	bool required;	/* does not settle for a limit that is not sufficient */
	struct idset l3s;
};

struct tenant {
	char *name;
	char *group; /* NULL until it is placed; shared only by tenants with disjoint L3s */
	bool off;
	GPtrArray *members;
	struct idset placed; /* its L3s when the ledger was read */
};

typedef struct ledger {
	int lock; /* on LEDGER_LOCK; -1 for a reader that may not open it */
	Resctrl *resctrl;
	GPtrArray *tenants;
} Ledger;

/* Whether anything is throttled. Takes no lock and needs no resctrl. */
bool ledger_exists(void);

/* Whether the file lists the VM @id, alive or not. Takes no lock and needs no resctrl. */
bool ledger_lists(const char *id);

/* All that the file @path lists, alive or not. Takes no lock and needs no resctrl. */
Ledger *ledger_read(const char *path, GError **error);

/* Locks the ledger and resctrl, which LOCK_EX also mounts. Leaves out members that have ended. */
Ledger *ledger_open(int lock, GError **error);
bool ledger_save(const Ledger *ledger, GError **error);
void ledger_close(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_close)

struct tenant *ledger_find(const Ledger *ledger, const char *name);
/* The member that is the VM @id, or NULL. */
struct member *ledger_find_vm(const Ledger *ledger, const char *id, struct tenant **tenant);

/* Each returns the existing one, if there is one. */
struct tenant *ledger_add(Ledger *ledger, const char *name);
struct member *tenant_add(struct tenant *tenant, const char *id, const char *vm);

/* Frees @member, and also @tenant if that was its last member. */
void ledger_drop(Ledger *ledger, struct tenant *tenant, struct member *member);

struct idset tenant_l3s(const struct tenant *tenant);
bool tenant_requires(const struct tenant *tenant);

/* The living tasks in @tenant's group that are its own, as told by where they may run. */
GHashTable *tenant_tasks(const Ledger *ledger, const struct tenant *tenant);

/* Those of a VM, in the class or not; for processes, the tenant's tasks that are no VM's. */
GHashTable *member_tasks(const Ledger *ledger, const struct tenant *tenant,
			 const struct member *member);

/* These make resctrl agree with the ledger, which must be open with LOCK_EX for any change. */

/* The limit that @tenant is due. */
bool class_plan(const Ledger *ledger, const struct tenant *tenant, struct limit_plan *plan,
		GError **error);

/* Gives @tenant a class with its limit, and puts its VMs in it. */
bool class_apply(Ledger *ledger, struct tenant *tenant, GError **error);

/* Puts all tasks of @pid in @tenant's class. */
bool class_attach(const Ledger *ledger, const struct tenant *tenant, pid_t pid, GError **error);

/* Removes those of our groups that have neither a tenant nor a task. */
bool class_sweep(const Ledger *ledger, GError **error);

#endif
