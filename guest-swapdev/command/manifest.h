/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the host says about our guard memory, in the fw_cfg entry opt/zebram/manifest. Nothing else
 * identifies the device: its PCI id is that of any ivshmem, and its contents cannot be trusted.
 */
#ifndef ZEBRAM_SWAP_MANIFEST_H
#define ZEBRAM_SWAP_MANIFEST_H

#include "util.h"

#define MANIFEST_MAX_HOPS 16

struct manifest {
	unsigned int hops;
	struct pci_hop {
		unsigned int slot, function;
	} pci_path[MANIFEST_MAX_HOPS]; /* from root bus 0; bus numbers are the guest's to choose */
	uint64_t guard_bytes;	       /* 0 if the VM has no guard memory; the rest is then unset */
	uint64_t line_limit;	       /* the key is line_budget */
	uint64_t window_ms;
};

/* @title names @text in messages. */
enum outcome manifest_parse(struct manifest *manifest, const char *title, const char *text);

/* A machine without a manifest has no guard memory. */
enum outcome manifest_load(struct manifest *manifest);

#endif
