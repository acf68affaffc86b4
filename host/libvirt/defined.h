/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The VMs that libvirt has defined, read from its own files. That needs root, but works in
 * the hook, which must not call libvirt, and while libvirt is down.
 */
#ifndef ZEBRAM_LIBVIRT_DEFINED_H
#define ZEBRAM_LIBVIRT_DEFINED_H

#include "libvirt/vm.h"

/* hook.in knows this path too. */
#define DEFINED_FOLDER "/etc/libvirt/qemu"

/* The sorted names of the files NAME.xml in @folder, as libvirt keeps one for each VM. */
GPtrArray *defined_names_in(const char *folder);

/* NULL if the VM is transient, or its definition cannot be read. */
struct vm *defined_read(const char *name);

/* Whether the VM runs, and its next start would protect it in another way. */
bool defined_differs(const char *name);

#endif
