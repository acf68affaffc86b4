/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hardening a defined VM in place, through virsh. Its secrets never reach a disk. */
#ifndef ZEBRAM_LIBVIRT_REDEFINE_H
#define ZEBRAM_LIBVIRT_REDEFINE_H

#include "libvirt/vm.h"

struct redefinition {
	bool changed;
	bool needs_restart;   /* it runs, with other protection than its definition now has */
	bool has_saved_state; /* a managed save, which libvirt would resume with its old XML */
};

/* Hardens the VM @name with @choices, or undoes that for NULL. @notes gets lines for the user. */
bool redefine_vm(const char *name, const struct choices *choices, GPtrArray *notes,
		 struct redefinition *result, GError **error);

#endif
