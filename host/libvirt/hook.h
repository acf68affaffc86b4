/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What we do when libvirt calls its QEMU hook. None of it may call libvirt. */
#ifndef ZEBRAM_LIBVIRT_HOOK_H
#define ZEBRAM_LIBVIRT_HOOK_H

#include "core/error.h"

/* Serves one @operation for the VM @name, whose live XML is on standard input. */
bool hook_serve(const char *name, const char *operation, GError **error);

#endif
