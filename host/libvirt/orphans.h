/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a killed hook has left of a VM. libvirt calls "release" only once. */
#ifndef ZEBRAM_LIBVIRT_ORPHANS_H
#define ZEBRAM_LIBVIRT_ORPHANS_H

#include "libvirt/vm.h"

/*
 * Calls @stop for each orphan, unless another hook is at work. A hook must call this before
 * it changes anything: from then until it exits, no other takes its VM for an orphan.
 */
void orphans_reap_and_lock(bool (*stop)(const struct vm_names *names, GError **error));

/* Notes which process runs the VM, so that its end shows even if "release" never runs. */
void orphans_watch(const struct vm_names *names, const char *name);

#endif
