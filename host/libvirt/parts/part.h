/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The changes to a VM's XML that depend on its settings. harden.c has their table. */
#ifndef ZEBRAM_LIBVIRT_PART_H
#define ZEBRAM_LIBVIRT_PART_H

#include "libvirt/vm.h"

struct part {
	/* Edits through vm->journal. @old is the VM as it came in, perhaps hardened already. */
	bool (*add)(struct vm *vm, const struct vm *old, GError **error);
	/* Is it all still there? The hook asks before every start. May be NULL. */
	bool (*verify)(const struct vm *vm, GError **error);
	/* What harden is to tell the user, or NULL. May be NULL. */
	const char *(*note)(const struct vm *vm);
};

extern const struct part split_part, isolate_part, guard_part, manifest_part, strict_part;
extern const struct part gate_part, throttle_part;

/* Whether a step must act on this VM's QEMU before the guest runs. */
bool gate_wanted(const struct vm *vm);

/* The guard device, or NULL. */
xmlNode *guard_device(const struct vm *vm);

/* The guard memory that the guest may use; 0 without a guard device. */
uint64_t guard_bytes(const struct vm *vm);

/* --swap host. The anchor is the <shmem> that keeps the VM from being saved or migrated. */
extern const struct part swapd_part;

#define IS_ANCHOR "starts-with(@name, 'zebram-anchor-')"
#define ANCHOR_MIB 1

char *swapd_socket(const struct vm_names *names);

#endif
