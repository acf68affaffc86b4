/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface of zebram.ko.
 *
 * The module knows frames and their owners, and nothing of DRAM. It claims
 * frames into a pool, gives extents of the pool to domains, and serves each
 * domain's regions as files:
 *
 *	mount -t zebramfs -o domain=NAME[,uid=N][,gid=N] none DIRECTORY
 *
 * Opening ZEBRAM_DEVICE and every call on it need CAP_SYS_ADMIN. Addresses are
 * host-physical; they and all sizes are multiples of the page size. Text ends
 * in a NUL, and reserved fields are zero. Anything else is EINVAL.
 *
 * Calls are atomic one by one. Programs that plan from what they have listed
 * hold flock(LOCK_EX) on the device from the listing to the creation.
 */
#ifndef _UAPI_ZEBRAM_H
#define _UAPI_ZEBRAM_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define ZEBRAM_DEVICE "/dev/zebram"
#define ZEBRAM_FS_NAME "zebramfs"
#define ZEBRAM_FS_MAGIC 0x5a454252 /* "ZEBR" */
/* A new interface only adds calls and flags, so a program can still read an older module. */
#define ZEBRAM_ABI 2

/* The library that makes a QEMU a domain's holder; see ZEBRAM_REGION_AUX. */
#define ZEBRAM_COVER_LIBRARY "libzebram-cover.so"
/* The file that the library looks for beside a VM's RAM. */
#define ZEBRAM_AUX_FILE "aux.ram"
#define ZEBRAM_MANIFEST_FILE "manifest"

/* A name is letters, digits and "_.-", and starts with a letter or digit. */
#define ZEBRAM_NAME_SIZE 64
#define ZEBRAM_LABEL_SIZE 2048
#define ZEBRAM_MANIFEST_SIZE 2048
#define ZEBRAM_MAX_REGIONS 256
#define ZEBRAM_MAX_EXTENTS (1U << 25)
#define ZEBRAM_MAX_FILE_BYTES (1ULL << 46)
#define ZEBRAM_MIN_BLOCK (1ULL << 21)
#define ZEBRAM_MAX_BLOCK (1ULL << 30)
#define ZEBRAM_ANY_NODE (-1)

struct zebram_claim {
	__u64 start; /* search from @end (exclusive) down to here */
	__u64 end;
	__u64 block;   /* a power of two; aligned blocks are taken whole or not at all */
	__u64 bytes;   /* take at most this much */
	__u64 claimed; /* out */
	__s32 node;    /* or ZEBRAM_ANY_NODE */
	__u32 reserved;
};

struct zebram_pool_extent {
	__u64 start;
	__u64 bytes;
	__s32 node;
	__u32 reserved;
};

struct zebram_pool_list {
	__u64 extents;	  /* struct zebram_pool_extent *, filled in address order */
	__u32 nr_extents; /* in: room for; out: there are */
	__u32 reserved;
};

struct zebram_extent {
	__u64 start;
	__u64 bytes;
};

enum zebram_kind {
	ZEBRAM_KIND_SAFE,
	ZEBRAM_KIND_GUARD,
};

/*
 * Map each aligned run of ZEBRAM_HUGE_BYTES that starts at such a multiple in
 * the file as one page. The file's size is a multiple too, and statfs() on it
 * answers as hugetlbfs does. The flag is cleared if the module cannot do this.
 */
#define ZEBRAM_REGION_HUGE (1U << 0)
#define ZEBRAM_HUGE_BYTES (1ULL << 21)

/*
 * The region for QEMU's RAM blocks other than the guest's RAM. The process that maps it
 * is the domain's holder for as long as it lives, and KVM takes that process's page
 * tables from the domain's quota. Mapping it fails with EBUSY if the domain has another
 * holder or the process another domain, and with ENODATA before ZEBRAM_COVER_SET.
 */
#define ZEBRAM_REGION_AUX (1U << 1)

/*
 * Guest RAM. Mapping it fails with ELIBACC except in the holder. A descriptor that the
 * holder has mapped may be passed on, as it is to a vhost-user backend.
 */
#define ZEBRAM_REGION_GUEST (1U << 2)

/* A safe region without a file, for KVM's table pages. It makes its domain a table store. */
#define ZEBRAM_REGION_TABLES (1U << 3)

/*
 * A domain's spare frames are those of its first safe region that has no file. If there are
 * more than this many, the last of them are kept to replace frames of files that fail.
 */
#define ZEBRAM_REPLACEMENT_FRAMES 31

/*
 * A region's file is its extents, end to end, then padding up to @file_bytes.
 * With a @file_bytes of 0 the frames are owned, but have no file. The pages of
 * padding take turns at the other spare frames. A frame can bear about 500,000 pins.
 */
struct zebram_region {
	char name[ZEBRAM_NAME_SIZE];
	__u64 file_bytes;
	__u32 kind;
	__u32 nr_extents; /* at least 1; they follow those of the region before */
	__u32 flags;
	__u32 reserved;
};

#define ZEBRAM_DOMAIN_DYING (1U << 0)
/* The module is overwriting its frames, at the start or the end of its life. This needs no help. */
#define ZEBRAM_DOMAIN_FILLING (1U << 1)

struct zebram_domain {
	__u64 id;      /* rises with each domain, and is never used again */
	__u64 regions; /* struct zebram_region * */
	__u64 extents; /* struct zebram_extent * */
	__u32 nr_regions;
	__u32 nr_extents;
	__u32 flags;	  /* out */
	__u32 open_files; /* out; a mapping keeps its file open. A store counts its users. */
	char name[ZEBRAM_NAME_SIZE];
	char label[ZEBRAM_LABEL_SIZE]; /* kept for user space, never read */
};

struct zebram_name {
	char name[ZEBRAM_NAME_SIZE];
};

/* The operator accepts RAM blocks outside the domain. The module only keeps this flag. */
#define ZEBRAM_COVER_ALLOW_UNCOVERED (1U << 0)

/* What a domain needs, besides its regions, before a guest can run in it. */
struct zebram_cover {
	__u64 id;	   /* of the domain */
	__u64 store;	   /* the id of the table store */
	__u32 quota_pages; /* a holder whose tables need more is killed */
	__u32 table_pages; /* out: how many KVM has now */
	__s32 holder;	   /* out: its process id, or 0 */
	__u32 flags;
	/* Mounts made from now on show this as ZEBRAM_MANIFEST_FILE. Only the holder can read it. */
	char manifest[ZEBRAM_MANIFEST_SIZE];
};

/*
 * A frame is a tripwire while it has no owner, or belongs to a guard region without a file.
 * Each of its words then holds this value. Half of the bits can rise and half can fall, and
 * a neighbour that senses them learns nothing of anybody's data.
 */
#define ZEBRAM_TRIPWIRE 0x6996966996696996ULL
#define ZEBRAM_MAX_SCAN_BYTES (1ULL << 24)

struct zebram_flip {
	__u64 address; /* of a 64-bit word */
	__u64 bits;    /* that differed; 0 if the frame had an error that ECC could not correct */
};

struct zebram_scan {
	__u64 start;	/* out: where to go on, which is the range's end unless @flips is full */
	__u64 bytes;	/* at most ZEBRAM_MAX_SCAN_BYTES; out: how many are left */
	__u64 checked;	/* out: how many bytes of tripwires were read */
	__u64 flips;	/* struct zebram_flip *, filled in address order */
	__u32 nr_flips; /* in: room for, at least a page's 512 words; out: there are */
	__u32 reserved;
};

#define ZEBRAM_IOCTL 0xbe

/* Returns ZEBRAM_ABI. */
#define ZEBRAM_GET_ABI _IO(ZEBRAM_IOCTL, 0)

/*
 * Adds to the pool what the kernel can vacate, which may be nothing. It stops
 * short of leaving the host without memory.
 */
#define ZEBRAM_POOL_CLAIM _IOWR(ZEBRAM_IOCTL, 1, struct zebram_claim)

/*
 * Gives the whole pool back. EBUSY while any domain exists, dying ones too:
 * their fences are pool frames without an owner.
 */
#define ZEBRAM_POOL_RELEASE _IO(ZEBRAM_IOCTL, 2)

/* ENOSPC, with the count set, if there is too little room. */
#define ZEBRAM_POOL_LIST _IOWR(ZEBRAM_IOCTL, 3, struct zebram_pool_list)

/*
 * Creates a domain, or changes no owner. @id and the out fields are zero. The frames
 * are zeroed in the background, and opening one of its files waits for that.
 *
 * EEXIST	a living domain has the name
 * ERANGE	a frame is not in the pool
 * EBUSY	a frame has an owner, or is listed twice
 * EHWPOISON	a frame has failed and has now left the pool: list and plan again
 * E2BIG	too many regions or extents
 */
#define ZEBRAM_DOMAIN_CREATE _IOW(ZEBRAM_IOCTL, 4, struct zebram_domain)

/*
 * Describes the first domain whose id is @id or higher; ENOENT if there is none.
 * The counts say how much room there is. If it is too little, the call fills in
 * all but the two arrays and fails with ENOSPC.
 */
#define ZEBRAM_DOMAIN_GET _IOWR(ZEBRAM_IOCTL, 5, struct zebram_domain)

/*
 * Makes the living domain of this name a dying one; ENOENT if there is none.
 * Its name is free at once, and its files can no longer be opened. It keeps all
 * its frames until no file is open and no frame is pinned; then they are wiped
 * and lose their owner. If nothing holds it, that is done when the call returns.
 */
#define ZEBRAM_DOMAIN_DESTROY _IOW(ZEBRAM_IOCTL, 6, struct zebram_name)

/*
 * Sets a living domain's cover, once. Its quota is set aside in the store until the
 * domain is gone. A store is destroyed when the last domain that uses it has gone.
 *
 * ENOENT	there is no such living domain
 * EEXIST	it has a cover already, or is a store
 * ESTALE	the store is dying or gone: list and choose again
 * ENOSPC	the store has too few pages left
 */
#define ZEBRAM_COVER_SET _IOW(ZEBRAM_IOCTL, 7, struct zebram_cover)

/* Fills in all but @id, with zeros if no cover is set. ENOENT if the domain is gone. */
#define ZEBRAM_COVER_GET _IOWR(ZEBRAM_IOCTL, 8, struct zebram_cover)

/* On a region's file, without privilege: returns the flags of its domain's cover. */
#define ZEBRAM_FILE_GET_COVER_FLAGS _IO(ZEBRAM_IOCTL, 9)

/*
 * Gives one extent of the pool back to the kernel, or changes nothing. The module cannot tell
 * a fence from a free frame, so the caller must keep the extent away from every domain.
 *
 * ERANGE	a frame is not in the pool
 * EBUSY	a frame has an owner, which may be a dying domain
 */
#define ZEBRAM_POOL_SHRINK _IOW(ZEBRAM_IOCTL, 10, struct zebram_extent)

/*
 * Reads each tripwire in a range once, and repairs and reports the words that have changed.
 * All other frames are skipped, so the range may be any. The caller sets the pace.
 */
#define ZEBRAM_POOL_SCAN _IOWR(ZEBRAM_IOCTL, 11, struct zebram_scan)

#endif
