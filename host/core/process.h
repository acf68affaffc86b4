/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process's mappings, and the frames that its page tables hold for them. */
#ifndef ZEBRAM_CORE_PROCESS_H
#define ZEBRAM_CORE_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "core/error.h"

#define FRAME_ABSENT UINT64_MAX

struct mapping {
	uint64_t start, bytes;
	uint64_t offset; /* in its file */
	dev_t device;
	char *path; /* empty for anonymous memory */
	/* QEMU sets MADV_DONTFORK on every RAM block. */
	bool ram_block;
};

/* struct mapping, by address. @flags also fills in ram_block, and is slower. */
GPtrArray *process_mappings(pid_t pid, bool flags, GError **error);

/* Whether this is host DRAM that the guest can access directly. It needs ram_block. */
bool mapping_is_guests_dram(const struct mapping *mapping);

/* Called for each page with its offset in the range, and its physical address or FRAME_ABSENT. */
typedef void frame_visitor(uint64_t offset, uint64_t frame, void *data);

/* With @populate, first makes the process fault in the pages that it has not yet touched. */
bool process_walk(pid_t pid, uint64_t start, uint64_t bytes, bool populate, frame_visitor *visit,
		  void *data, GError **error);

/* Its arguments, or NULL. */
GStrv process_arguments(pid_t pid);

#endif
