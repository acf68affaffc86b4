// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "core/size.h"

bool size_parse(const char *what, const char *text, uint64_t *bytes, GError **error)
{
	int err = size_read(text, 10, bytes);

	if (err == -ERANGE)
		return bad_input(error, "%s: '%s' does not fit in 64 bits; give a smaller size",
				 what, text);
	if (err)
		return bad_input(error, "%s: '%s' is not a size; write it like 1536M, 1.5G or 8GB",
				 what, text);
	return true;
}

bool size_parse_range(const char *what, const char *text, uint64_t *start, uint64_t *end,
		      GError **error)
{
	g_auto(GStrv) bounds = g_strsplit(text, "-", 3);

	if (g_strv_length(bounds) != 2)
		return bad_input(error, "%s: '%s' is not a range; write START-END, such as 4G-8G",
				 what, text);
	if (!size_parse(what, g_strstrip(bounds[0]), start, error) ||
	    !size_parse(what, g_strstrip(bounds[1]), end, error))
		return false;
	if (*end <= *start)
		return bad_input(error, "%s: '%s' is empty; END must lie above START", what, text);
	return true;
}
