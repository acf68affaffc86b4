/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a hardened VM may have. The filter and the hook go by the same table. */
#ifndef ZEBRAM_LIBVIRT_RULES_H
#define ZEBRAM_LIBVIRT_RULES_H

#include "libvirt/vm.h"

#define VDPA_DEVICE "devices/*[self::interface[@type='vdpa'] or self::disk[@type='vhostvdpa']]"
#define DMA_DEVICE                                                                                 \
	"devices/*[self::hostdev[@type='pci' or @type='mdev']"                                     \
	" or self::disk[@type='nvme' or @type='vhostvdpa']"                                        \
	" or self::interface[@type='hostdev' or @type='vdpa']]"

/* Refuses, naming every cause at once, what no rewriting can make safe. */
bool rules_admit(const struct vm *vm, GError **error);

void rules_rewrite(struct vm *vm, GPtrArray *notes);

/* Makes only the rewrites that cannot keep a saved VM from being restored. */
void rules_rewrite_in_place(struct vm *vm, GPtrArray *notes);

/* Succeeds if there is nothing left to refuse or to rewrite. */
bool rules_enforce(const struct vm *vm, GError **error);

/* Adds a line to @notes for each kind of thing that is kept but not covered. */
void rules_list_uncovered(const struct vm *vm, GPtrArray *notes);

#endif
