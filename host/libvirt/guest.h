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

/*
 * Up to 2.8, QEMU aborts if it has more than 16 fw_cfg files. It has 12 of its own, and one more
 * for some Intel CPUs. With our manifest that leaves two, which is what <genid/> or the gate takes.
 */
#define MACHINE_WITH_FEW_FILES \
	"(" MACHINE_WITHOUT_GENID " or " MACHINE_HAS("-2.5$") " or " MACHINE_HAS("-2.6$") \
	" or " MACHINE_HAS("-2.7$") " or " MACHINE_HAS("-2.8$") " or " MACHINE_HAS("-xenial") \
	" or " MACHINE_HAS("-yakkety") " or " MACHINE_HAS("-zesty") \
	" or " MACHINE_HAS("-rhel7.3.") ")"
#define FURTHER_FILES \
	"count(maxMemory | os/kernel | os/bootmenu[@timeout] | os/bios[@useserial='yes']" \
	" | features/vmcoreinfo[not(@state='off')] | devices/panic[not(@model='hyperv')]" \
	" | sysinfo[@type='fwcfg']/entry[not(starts-with(@name, 'opt/zebram/'))]" \
	" | qemu:commandline/qemu:arg[@value='-fw_cfg'])" \
	" + 2 * count(" VM_METADATA_PATH "[@throttle='yes' or @no-prefetch='yes' or @isolate='yes'])"
#define NO_ROOM_FOR_GENID \
	"(" MACHINE_WITHOUT_GENID " or (" MACHINE_WITH_FEW_FILES " and " FURTHER_FILES " > 0))"
/* clang-format on */

bool guest_is_windows(const struct vm *vm);

/* Why the guest could not run our swap driver or find its manifest, or NULL if it could. */
const char *guest_lacks_driver(const struct vm *vm);

/* Whether the guest's CPU can address @ram bytes of RAM at all. */
bool guest_reaches_ram(const struct vm *vm, uint64_t ram);

/* Whether the firmware can place a BAR of @bar bytes, a power of two, above @ram bytes of RAM. */
bool guest_has_room(const struct vm *vm, uint64_t ram, uint64_t bar);

#endif
