// SPDX-License-Identifier: GPL-2.0-or-later
/* Feeds the reader of flip tables, which must end, and find no more pages than there are bytes. */
#include <stdlib.h>

#include "flip-table.h"
#include "input/file.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	g_autoptr(GString) text = g_string_new_len((const char *)data, size);
	struct flip_table table = { .text = text };
	u8 mask[ZINT_PAGE_SIZE] = { 0 };

	text_decode(text);
	while (flip_table_next(&table, mask) > 0)
		if (!size--)
			abort();
	return 0;
}
