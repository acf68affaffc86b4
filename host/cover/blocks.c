// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdint.h>
#include <string.h>

#include "cover/blocks.h"

static off_t end_of(const struct block *block)
{
	return block->offset + (off_t)block->bytes;
}

off_t blocks_find_room(const struct blocks *blocks, size_t bytes)
{
	off_t top = blocks->file_bytes;

	if (blocks->count == BLOCKS_MAX)
		return -1;
	for (size_t i = 0; i < blocks->count; i++) {
		if ((size_t)(top - end_of(&blocks->at[i])) >= bytes)
			break;
		top = blocks->at[i].offset;
	}
	if ((size_t)top < bytes)
		return -1;
	return top - (off_t)bytes;
}

bool blocks_add(struct blocks *blocks, struct block block)
{
	size_t i = 0;

	if (blocks->count == BLOCKS_MAX || end_of(&block) > blocks->file_bytes)
		return false;
	while (i < blocks->count && blocks->at[i].offset >= end_of(&block))
		i++;
	if (i < blocks->count && end_of(&blocks->at[i]) > block.offset)
		return false;
	memmove(&blocks->at[i + 1], &blocks->at[i], (blocks->count - i) * sizeof(block));
	blocks->at[i] = block;
	blocks->count++;
	return true;
}

static bool lies_within(const struct block *block, const void *start, size_t bytes)
{
	size_t distance = (uintptr_t)block->start - (uintptr_t)start;

	return distance < bytes && block->bytes <= bytes - distance;
}

void blocks_remove(struct blocks *blocks, const void *start, size_t bytes)
{
	size_t kept = 0;

	for (size_t i = 0; i < blocks->count; i++)
		if (!lies_within(&blocks->at[i], start, bytes))
			blocks->at[kept++] = blocks->at[i];
	blocks->count = kept;
}
