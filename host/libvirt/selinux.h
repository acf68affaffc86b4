/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hook and "zebram check" both say of SELinux. */
#ifndef ZEBRAM_LIBVIRT_SELINUX_H
#define ZEBRAM_LIBVIRT_SELINUX_H

#include <stdbool.h>

#define SELINUX_REFUSAL                                                                            \
	"SELinux is enforcing, and ZebRAM has no policy that lets a confined QEMU open its memory; confine the VMs with AppArmor instead"

bool selinux_is_enforcing(void);

#endif
