/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The XML filter. */
#ifndef ZEBRAM_LIBVIRT_HARDEN_H
#define ZEBRAM_LIBVIRT_HARDEN_H

#include "libvirt/vm.h"

/* The hardened form of the domain XML in @text. @notes gets lines for the user, to be freed. */
char *harden_apply(const char *text, const struct choices *choices, GPtrArray *notes,
		   GError **error);

char *harden_undo(const char *text, GError **error);

/* Would @vm, which is hardened or adopted, get the protection that it asks for? */
bool harden_verify(const struct vm *vm, GError **error);

#endif
