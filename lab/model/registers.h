/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file in which the patched QEMU keeps its emulated registers; see docs/reference/qemu.md. */
#ifndef ZEBRAM_MODEL_REGISTERS_H
#define ZEBRAM_MODEL_REGISTERS_H

#include <stdint.h>

#define REGISTERS_CLASSES 16

struct registers_cpu {
	uint64_t core, l3, class;
	uint64_t other[13];
	uint64_t limit[REGISTERS_CLASSES];
};

struct registers {
	char magic[8];
	uint64_t version, cpus;
	uint64_t reserved[29];
	struct registers_cpu cpu[];
};

/* NULL, with errno, unless @path has the layout above. */
const struct registers *registers_map(const char *path);
void registers_unmap(const struct registers *registers);

#endif
