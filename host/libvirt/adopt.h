/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A VM that is not hardened, on a host whose policy protects it all the same. */
#ifndef ZEBRAM_LIBVIRT_ADOPT_H
#define ZEBRAM_LIBVIRT_ADOPT_H

#include "libvirt/vm.h"
#include "pool/config.h"

/* Gives @vm the settings that @policy asks for. Its XML stays as it is. */
void vm_adopt(struct vm *vm, const struct unhardened_policy *policy);

#endif
