/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which parts of a domain's auxiliary file are in use, and where QEMU has them mapped.
 * The caller does the locking. Sizes and offsets are multiples of the page size.
 */
#ifndef ZEBRAM_COVER_BLOCKS_H
#define ZEBRAM_COVER_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* QEMU needs one for each ROM, and a VM has room for at most 256 devices on a bus. */
#define BLOCKS_MAX 4096

struct block {
	void *start;
	size_t bytes;
	off_t offset; /* in the file */
};

struct blocks {
	off_t file_bytes;
	size_t count;
	struct block at[BLOCKS_MAX]; /* by falling offset */
};

/*
 * The highest free offset with room for @bytes, or -1. We work from the top because a
 * QEMU with the "ram" patches places blocks in the same file, and starts at the bottom.
 */
off_t blocks_find_room(const struct blocks *blocks, size_t bytes);

/* Fails if that part of the file is in use, or the table is full. */
bool blocks_add(struct blocks *blocks, struct block block);

/* Forgets the blocks that lie wholly within this range of addresses. */
void blocks_remove(struct blocks *blocks, const void *start, size_t bytes);

#endif
