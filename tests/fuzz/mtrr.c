// SPDX-License-Identifier: GPL-2.0-or-later
/* The guest's reader of a line of /proc/mtrr. */
#include <stdlib.h>
#include <string.h>

#include "mtrr.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *line = strndup((const char *)data, size);

	if (!line)
		return 0;
	if (mtrr_in_the_way(line, UINT32_MAX) >= 0 ||
	    (mtrr_in_the_way(line, UINT64_C(1) << 35) >= 0 && !strstr(line, "uncachable")))
		abort();
	free(line);
	return 0;
}
