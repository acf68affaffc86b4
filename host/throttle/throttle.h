/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Memory bandwidth limits, as the hook and "zebram run" use them. Each call takes and
 * drops the ledger's lock. A VM is known by @id, the name that its ZebRAM domain would have.
 */
#ifndef ZEBRAM_THROTTLE_THROTTLE_H
#define ZEBRAM_THROTTLE_THROTTLE_H

#include <sys/types.h>

#include "core/idset.h"

#define TENANT_NAME_SIZE 64

/* A tenant's name becomes a file name and an XML attribute, so it must be plain. */
bool tenant_name_check(const char *name, GError **error);

struct throttle_request {
	const char *tenant;  /* NULL for the VM's own, or the calling user's */
	const char *id, *vm; /* NULL for a process */
	pid_t pid;	     /* 0 for a VM that has yet to start */
	struct idset cpus;   /* without @pid: where it will run; empty for anywhere */
	bool best_effort;
};

/* Adds a VM or a process to a tenant, whose class and limit are in force on return. */
bool throttle_admit(const struct throttle_request *request, GError **error);

/* Puts the QEMU of an admitted VM in its class, with the vhost workers that it has now. */
bool throttle_launch(const char *id, pid_t qemu, GError **error);

/* Puts a process that serves the VM in its class and on its L3s, if the VM is throttled. */
bool throttle_join(const char *id, pid_t pid, GError **error);

/* Succeeds for a VM that was never admitted. */
bool throttle_release(const char *id, GError **error);

#endif
