/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sizes and addresses as people type and read them. Nothing here makes a system call. */
#ifndef ZEBRAM_INPUT_SIZE_H
#define ZEBRAM_INPUT_SIZE_H

#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/*
 * Reads all of @text: a number, which is hexadecimal after "0x" and otherwise in @base as for
 * strtoull(), and then an optional unit in any case. G, GB, Gi and GiB all mean 2^30, and K, M and
 * T are alike. G and T take a decimal fraction, which is rounded down to a byte. Smaller units do
 * not, because much of the world writes 1536M as "1.536M".
 *
 * Returns 0, -ERANGE if the size does not fit in 64 bits, or -EINVAL.
 */
int size_read(const char *text, int base, uint64_t *bytes);

struct size_text {
	char text[24];
};

struct size_text size_format(uint64_t bytes);

/* "1.5 GiB", valid until the end of the full expression. */
#define human(bytes) (size_format(bytes).text)

#endif
