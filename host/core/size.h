/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sizes and ranges in options and configuration files. */
#ifndef ZEBRAM_CORE_SIZE_H
#define ZEBRAM_CORE_SIZE_H

#include "core/error.h"
#include "input/size.h"

#define FRAME_BYTES UINT64_C(4096)

/* size_read() with an error for the user, in which @what names the option or key. */
bool size_parse(const char *what, const char *text, uint64_t *bytes, GError **error);

/* START-END, with END exclusive and above START. */
bool size_parse_range(const char *what, const char *text, uint64_t *start, uint64_t *end,
		      GError **error);

#endif
