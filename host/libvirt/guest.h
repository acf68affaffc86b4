/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a VM's XML tells about its guest: the system, the firmware and the address space. */
#ifndef ZEBRAM_LIBVIRT_GUEST_H
#define ZEBRAM_LIBVIRT_GUEST_H

#include "libvirt/vm.h"

#define GUEST_UEFI                                                                                 \
	"os[@firmware='efi' or loader/@type='pflash' or contains(loader, 'OVMF')"                  \
	" or contains(loader, 'edk2')]"

/* The conditions below are for <domain>. Versions of the machine type end its name. */
#define MACHINE_HAS(text) "contains(concat(os/type/@machine, '$'), '" text "')"

/* clang-format off */
/* Up to 1.6, QEMU writes no ACPI tables of its own, so a guest does not find fw_cfg. */
#define MACHINE_WITHOUT_TABLES \
	"(" MACHINE_HAS("-0.") " or (" MACHINE_HAS("-1.") " and not(" MACHINE_HAS("-1.7$") ")))"

/* Up to 2.4, fw_cfg has no DMA. Ubuntu and Red Hat have their own names for those versions. */
#define MACHINE_WITHOUT_GENID \
	"(" MACHINE_HAS("-0.") " or " MACHINE_HAS("-1.") " or " MACHINE_HAS("-2.0$") \
	" or " MACHINE_HAS("-2.1$") " or " MACHINE_HAS("-2.2$") " or " MACHINE_HAS("-2.3$") \
	" or " MACHINE_HAS("-2.4$") " or " MACHINE_HAS("-trusty") " or " MACHINE_HAS("-utopic") \
	" or " MACHINE_HAS("-vivid") " or " MACHINE_HAS("-wily") " or " MACHINE_HAS("-rhel7.0.") \
	" or " MACHINE_HAS("-rhel7.1.") " or " MACHINE_HAS("-rhel7.2.") ")"
/* clang-format on */

bool guest_is_windows(const struct vm *vm);

/* Why the guest could not run our swap driver or find its manifest, or NULL if it could. */
const char *guest_lacks_driver(const struct vm *vm);

/* Whether the guest's CPU can address @ram bytes of RAM at all. */
bool guest_reaches_ram(const struct vm *vm, uint64_t ram);

/* Whether the firmware can place a BAR of @bar bytes, a power of two, above @ram bytes of RAM. */
bool guest_has_room(const struct vm *vm, uint64_t ram, uint64_t bar);

#endif
