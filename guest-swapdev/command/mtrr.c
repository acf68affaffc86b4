// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "mtrr.h"
#include "util.h"

/* Not its ioctls, which hide large registers. */
#define MTRRS "/proc/mtrr"
#define FIRST_HIGH_ADDRESS (UINT64_C(1) << 32)

static uint64_t number_after(const char *line, const char *label, int radix)
{
	const char *at = strstr(line, label);

	return at ? strtoull(at + strlen(label), NULL, radix) : 0;
}

/* reg02: base=0x800000000 (32768MB), size=32768MB, count=1: uncachable */
int mtrr_in_the_way(const char *line, uint64_t address)
{
	uint64_t base = number_after(line, "base=", 16);
	uint64_t size = number_after(line, "size=", 10) << 20;

	if (!strstr(line, "MB, count=1: uncachable") || base < FIRST_HIGH_ADDRESS ||
	    address < base || address - base >= size)
		return -1;
	return (uint8_t)number_after(line, "reg", 10);
}

void mtrr_allow_caching(uint64_t address)
{
	char text[4096] = "", *rest = text, *line;

	file_read_into(MTRRS, text, sizeof(text) - 1);
	while ((line = strsep(&rest, "\n"))) {
		int reg = mtrr_in_the_way(line, address);

		if (reg >= 0)
			file_write(MTRRS, "disable=%d\n", reg);
	}
}
