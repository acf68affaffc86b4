/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The life of a domain: planned and created, mounted, destroyed. */
#ifndef ZEBRAM_POOL_DOMAIN_H
#define ZEBRAM_POOL_DOMAIN_H

#include <stdint.h>
#include <sys/types.h>
#include <uapi/zebram.h>

#include "core/error.h"
#include "core/size.h"
#include "remapper/layout.h"

#define DOMAIN_GUARD_FILE "guard"
#define DOMAIN_SPARE_REGION "spare"
/* The machine property, from qemu-patches, that names ZEBRAM_AUX_FILE. */
#define DOMAIN_AUX_PROPERTY "aux-ram-file"
/* The module's limit, less the guard file and the two regions that have no file. */
#define DOMAIN_MAX_FILES (ZEBRAM_MAX_REGIONS - 3)

struct config;
struct placement;

struct domain_file {
	const char *name; /* "pc.ram", "ram-node0" */
	uint64_t bytes;
	int node;      /* the host's NUMA node, or ZEBRAM_ANY_NODE */
	uint32_t role; /* ZEBRAM_REGION_GUEST, _AUX or _TABLES, or 0 */
};

struct domain_request {
	const char *name; /* at most 63 letters, digits and "_.-": a UUID will do */
	const char *vm;	  /* any text, or NULL */
	enum layout_policy policy;
	unsigned int guard_rows;
	unsigned int fence_rows;
	struct domain_file *files; /* of safe rows */
	size_t nr_files;
	uint64_t guard_bytes;	   /* usable, at the start of the guard file; 0 for no file */
	uint64_t bar_bytes;	   /* pads the guard file further, for a VM that has shrunk */
	bool unpadded;		   /* the guard file is no PCI BAR */
	const char *manifest;	   /* what the guest is told */
	bool allow_uncovered;	   /* QEMU may have RAM blocks outside the domain */
	uint64_t foreign_bytes;	   /* how much of those, and of assigned devices' BARs */
	unsigned int table_factor; /* multiplies the quota of table pages; 0 counts as 1 */
	bool estimate; /* nothing will be created from the plan, so the checker need not see it */
	/* Optional. Sees the planned memory just before it is given out, under the device's lock. */
	void (*inspect)(int device, const struct config *config, const struct placement *placement,
			unsigned int fence_rows);
};

/*
 * Plans the domain and its table pages beside those that exist, has the checker confirm the plan,
 * and creates it, all under one lock. The error says which is missing: the
 * module, the configuration, the pool, or room in it.
 */
bool domain_create(const struct domain_request *request, GError **error);

/*
 * All that domain_create() does short of creating. The room is not held for the caller. A domain
 * that has the request's name counts as gone, as it will be when its VM is started again.
 */
bool domain_rehearse(const struct domain_request *request, GError **error);

/* Succeeds if there is no such domain, or no module. Mounts do not keep a domain alive. */
bool domain_destroy(const char *name, GError **error);

/* Shows the domain's files in @directory, which must exist. Only the owner can reach them. */
bool domain_mount(const char *name, const char *directory, uid_t uid, gid_t gid, GError **error);

/* Detaches zebramfs from @path, a directory or a bind-mounted file. Leaves anything else. */
bool domain_unmount(const char *path, GError **error);

/* Refuses if KVM, or the module behind the open @device, could cover no VM. */
bool domain_check_host(int device, GError **error);

bool domain_check_name(const char *name, GError **error);
bool domain_check_request(const struct domain_request *request, GError **error);

/* How much longer the guard file is than its usable part. */
uint64_t domain_padding_bytes(const struct domain_request *request);

/* Adds a file on the node of the first. The request's array must have room for it. */
void domain_request_add(struct domain_request *request, const char *name, uint64_t bytes,
			uint32_t role);

/* Enough for QEMU's default devices with UEFI firmware, and for some hot-plugged ROMs. */
#define DOMAIN_DEFAULT_AUX_BYTES (32 * MIB)
/* Enough for what libvirt makes of a VM with one video device other than QXL. */
#define DOMAIN_ORDINARY_AUX_BYTES (64 * MIB)

/* The size of ZEBRAM_AUX_FILE for a VM with @ram_bytes, whose devices need @needed_bytes. */
uint64_t domain_aux_bytes(uint64_t ram_bytes, uint64_t needed_bytes);

/* The sum of the files that are the guest's RAM. */
uint64_t domain_request_ram_bytes(const struct domain_request *request);

/* The sum of the safe files. */
uint64_t domain_request_bytes(const struct domain_request *request);

/*
 * The most guard memory that a VM is offered, in percent of its RAM. Whoever swaps to it needs
 * 1.3% of its size in safe rows, so more would take too much of a guest's RAM.
 */
#define DOMAIN_MAX_SWAP_PERCENT 800

/* The guard memory that stripes have on every map, in percent of their safe memory. */
unsigned int domain_portable_percent(unsigned int guard_rows);

/* @percent of @ram_bytes. What exceeds @ram_bytes is rounded down to MiB. */
uint64_t domain_swap_bytes(uint64_t ram_bytes, unsigned int percent);

/* The size of the BAR for @guard_bytes: a power of two that firmware puts above 4 GiB. */
uint64_t domain_guard_file_bytes(uint64_t guard_bytes);

/* The manifest tells the guest which PCI device holds its guard rows, and how to use them. */
#define MANIFEST_FW_CFG_NAME "opt/zebram/manifest"

/*
 * @pci_path is slot.function in hexadecimal from root bus 0 down to the device,
 * such as "02.0/00.0/01.0". Free the text with g_free().
 */
char *manifest_text(const char *pci_path, uint64_t guard_bytes);

/* A domain for a QEMU that runs without libvirt has its files under /run/zebram. */

/* Free on both of QEMU's PC machines, and the last that it would hand out. */
#define STANDALONE_DEFAULT_SLOT 0x1e

struct standalone {
	uid_t uid; /* of the files */
	gid_t gid;
	unsigned int guard_slot; /* on the guest's PCI root bus */
	bool no_vmgenid;	 /* the caller adds that device, and QEMU takes only one */
};

/* Creates and mounts the domain. Its files are RAM of whole MiB, then ZEBRAM_AUX_FILE. */
bool standalone_create(const struct domain_request *request, const struct standalone *options,
		       GError **error);

/* QEMU's arguments for a valid @request. None of them needs quoting. */
GStrv standalone_arguments(const struct domain_request *request, const struct standalone *options);

/* Destroys any domain, and removes what standalone_create() made for it. */
bool standalone_destroy(const char *name, GError **error);

#endif
