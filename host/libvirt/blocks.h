/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much memory a guest reaches besides its RAM, as far as its XML tells. */
#ifndef ZEBRAM_LIBVIRT_BLOCKS_H
#define ZEBRAM_LIBVIRT_BLOCKS_H

#include "libvirt/vm.h"

/* The room for firmware, ROMs and video RAM, with ROMs for every slot that can be hot-plugged. */
uint64_t blocks_aux_bytes(const struct vm *vm);

/* The BARs of assigned devices, and uncovered memory. They take no rows, but KVM maps them. */
uint64_t blocks_foreign_bytes(const struct vm *vm);

#endif
