// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "walk.h"

#define PAGE_BITS 12
#define INDEX_BITS 9
#define PRESENT 0x01
#define LARGE 0x80
#define ADDRESS UINT64_C(0x000ffffffffff000)

bool walk_tables(const struct ram *ram, uint64_t root, uint64_t guest_phys, struct walk *walk)
{
	uint64_t next = root & ADDRESS, entry;
	unsigned int shift;

	walk->count = 0;
	do {
		uint64_t index, address;
		const uint8_t *bytes;

		shift = PAGE_BITS + INDEX_BITS * (WALK_LEVELS - 1 - walk->count);
		index = (guest_phys >> shift) % (1 << INDEX_BITS);
		address = next + index * sizeof(entry);
		bytes = ram_byte(ram, address);
		if (!bytes)
			return false;
		memcpy(&entry, bytes, sizeof(entry));
		if (!(entry & PRESENT))
			return false;
		walk->entries[walk->count++] = address;
		next = entry & ADDRESS;
	} while (walk->count < WALK_LEVELS && !(entry & LARGE));
	walk->phys = next + guest_phys % (UINT64_C(1) << shift);
	return true;
}
