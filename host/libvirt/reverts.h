/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a snapshot or a saved image from before hardening from taking the hardening away. */
#ifndef ZEBRAM_LIBVIRT_REVERTS_H
#define ZEBRAM_LIBVIRT_REVERTS_H

#include "libvirt/vm.h"

/*
 * The exit status of reverts_admit()'s refusals. It is the only one for which the hook's stub
 * stops a VM that is not hardened, so nothing else may end with it.
 */
#define EXIT_REVERTED 3

/* For a VM that libvirt is about to start with XML that is not hardened. */
bool reverts_admit(const char *name, GError **error);

/* Notes the state of the VM's snapshots, if its definition is hardened. */
void reverts_watch(const char *name);

/*
 * For the XML that "zebram harden" prints, which is about to be defined. Hardened XML starts
 * the watch and other XML ends it. Does nothing without root, or if the VM is not this host's.
 */
void reverts_expect(const char *xml);

/*
 * The sorted names of the VMs that have lost their hardening to a revert, and so do not start.
 * Only root can read libvirt's definitions; for other users the array is empty.
 */
GPtrArray *reverted_vms(void);

#endif
