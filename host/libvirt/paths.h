/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The places that libvirt lets a VM's QEMU open, and where we must therefore put the domain's files. */
#ifndef ZEBRAM_LIBVIRT_PATHS_H
#define ZEBRAM_LIBVIRT_PATHS_H

#include "libvirt/vm.h"

#define RAMDIR_QEMU_CONF "/etc/libvirt/qemu.conf"

/*
 * The directory for a VM's RAM. libvirt has made it by the time of the start hook. We only
 * look for it, because a mount anywhere else would leave the VM on ordinary memory.
 */
char *ramdir_find(const char *qemu_conf, unsigned int id, const char *name, GError **error);

/* The directory that libvirt gives QEMU as its HOME. Every VM has one. */
char *home_find(const struct vm *vm, GError **error);

/* Binds the domain's @file to the path of the <shmem> @name. */
bool shmem_bind(const struct vm_names *names, const char *file, const char *name, GError **error);
bool shmem_unbind(const char *name, GError **error);

#endif
