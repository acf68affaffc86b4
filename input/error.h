/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A function that can fail returns false or NULL and sets a GError, whose code
 * is the exit status and whose text names the object, the cause and the remedy.
 */
#ifndef ZEBRAM_INPUT_ERROR_H
#define ZEBRAM_INPUT_ERROR_H

#include <glib.h>
#include <stdbool.h>

enum exit_status {
	EXIT_NO = 1,	/* not isolated, not ready, refused */
	EXIT_USAGE = 2, /* bad usage or input */
};

#define ZEBRAM_ERROR g_quark_from_static_string("zebram")

/* Each sets @error and is false, for "return refuse(error, ...)". */
#define refuse(error, ...) (g_set_error(error, ZEBRAM_ERROR, EXIT_NO, __VA_ARGS__), false)
#define bad_input(error, ...) (g_set_error(error, ZEBRAM_ERROR, EXIT_USAGE, __VA_ARGS__), false)

#endif
