/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hook does on the host for a hardened VM. cmd_hook.c has the table. */
#ifndef ZEBRAM_LIBVIRT_STEP_H
#define ZEBRAM_LIBVIRT_STEP_H

#include <sys/types.h>

#include "libvirt/vm.h"

/* libvirt runs one VM's hooks one at a time, and VMs share no name, so steps take no lock. */
struct step {
	/* Before QEMU is run. @vm has passed harden_verify(). */
	bool (*start)(const struct vm *vm, GError **error);
	/*
	 * With gate_wanted(): QEMU has its vCPU threads, and the guest has not run. Called in a
	 * child of the hook; a failure is logged and ends the start. May be NULL.
	 */
	bool (*launched)(const struct vm *vm, pid_t qemu, GError **error);
	/* Once QEMU is up; a failure ends the VM. May be NULL. */
	bool (*started)(const struct vm_names *names, GError **error);
	/*
	 * Must cope with a start that never ran, or was killed at any point, and with repeats.
	 * NULL if start() leaves nothing of this VM's.
	 */
	bool (*stop)(const struct vm_names *names, GError **error);
};

extern const struct step folder_step, isolate_step, domain_step, ram_step, guard_step,
	manifest_step;
extern const struct step cover_step, gate_step, prefetch_step, throttle_step;

/* Calls each step's launched(). */
bool steps_launched(const struct vm *vm, pid_t qemu, GError **error);

/* As fork(), for a child that outlives the hook: it has none of our files, and logs to syslog. */
pid_t step_fork(GError **error);

/* Refuses with @path, errno and @remedy. */
bool step_failed(const char *path, const char *remedy, GError **error);

/* Removes a file or an empty directory, if there is one. */
bool step_remove(const char *path, GError **error);

/* What the guest is told of its guard device. */
char *manifest_of(const struct vm *vm, GError **error);

/* A link to where ram_step has mounted the domain's files. */
char *ram_link(const struct vm_names *names);

/* Binds the domain's @file to the path at which libvirt has QEMU open the <shmem> @name. */
bool shmem_bind(const struct vm_names *names, const char *file, const char *name, GError **error);
bool shmem_unbind(const char *name, GError **error);

extern const struct step swapd_step;

struct domain_request;
struct domain_file;

/* Adds what --swap host needs to a request for the VM's RAM. @files are its, with room for two. */
void swapd_extend_request(const struct vm *vm, struct domain_request *request,
			  struct domain_file *files);

/* Plans and checks the VM's domain as domain_step would, but creates nothing. */
bool domain_step_rehearse(const struct vm *vm, GError **error);

#endif
