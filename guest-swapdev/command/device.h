/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding the manifest's PCI device, and binding zebram-swap.ko to it. */
#ifndef ZEBRAM_SWAP_DEVICE_H
#define ZEBRAM_SWAP_DEVICE_H

#include "../kernel/interface.h"
#include "config.h"
#include "manifest.h"

#define DEVICE_NODE "/dev/" ZSD_DISK
#define DEVICE_SYSFS "/sys/block/" ZSD_DISK

struct pci_address {
	char text[16]; /* 0000:02:01.0 */
};

bool device_is_up(void);

/* Follows the manifest's path, and checks that a large enough BAR is at its end. */
enum outcome device_find(const struct manifest *manifest, struct pci_address *address);

enum outcome device_up(const struct pci_address *address, const struct manifest *manifest,
		       const struct config *config);
enum outcome device_down(void);

#endif
