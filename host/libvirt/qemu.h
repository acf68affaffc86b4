/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can be learnt about a running QEMU, beyond its mappings. */
#ifndef ZEBRAM_LIBVIRT_QEMU_H
#define ZEBRAM_LIBVIRT_QEMU_H

#include "core/json.h"
#include "core/process.h"
#include "libvirt/vm.h"
#include "pool/snapshot.h"

/* The living domain of libvirt's VM @vm, or NULL. @snapshot may be NULL. */
const struct domain *qemu_domain(const struct snapshot *snapshot, const char *vm);

/* The names of the VMs that libvirt runs without a domain, sorted. */
GPtrArray *qemu_unprotected_vms(const struct snapshot *snapshot);

/* How many of those were not hardened at all. @unprotected may be NULL. */
unsigned int qemu_count_unhardened(const GPtrArray *unprotected);

/* The XML that the VM runs with, or NULL. */
struct vm *qemu_running_vm(const char *name);

/* Whether the running VM was hardened, but with --policy none, which gives it no domain. */
bool qemu_has_policy_none(const char *name);

/* Sets "unprotected" to the names in @vms, and "policy_none" to those of them that have it. */
void qemu_add_unprotected(json_object *report, const GPtrArray *vms);

/* The process of libvirt's VM @vm, or 0 if it does not run. */
pid_t qemu_pid(const char *vm);

/* The size that -m gives in @arguments, or 0 without one. */
uint64_t qemu_ram_bytes(char **arguments);

#endif
