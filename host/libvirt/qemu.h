/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What can be learnt about a running QEMU, beyond its mappings. */
#ifndef ZEBRAM_LIBVIRT_QEMU_H
#define ZEBRAM_LIBVIRT_QEMU_H

#include "core/json.h"
#include "core/process.h"
#include "pool/snapshot.h"

/* The living domain of libvirt's VM @vm, or NULL. @snapshot may be NULL. */
const struct domain *qemu_domain(const struct snapshot *snapshot, const char *vm);

/* The names of the VMs that libvirt runs without a domain, sorted. */
GPtrArray *qemu_unprotected_vms(const struct snapshot *snapshot);

/* Whether the running VM @vm was hardened, but with --policy none, which gives it no domain. */
bool qemu_has_policy_none(const char *vm);

/* Sets "unprotected" to the names in @vms, and "policy_none" to those of them that have it. */
void qemu_add_unprotected(json_object *report, const GPtrArray *vms);

/* The process of libvirt's VM @vm, or 0 if it does not run. */
pid_t qemu_pid(const char *vm);

/* The size that -m gives in @arguments, or 0 without one. */
uint64_t qemu_ram_bytes(char **arguments);

#endif
