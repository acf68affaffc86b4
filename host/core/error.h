/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Telling the user of a failure. input/error.h says how a function reports one. */
#ifndef ZEBRAM_CORE_ERROR_H
#define ZEBRAM_CORE_ERROR_H

#include "input/error.h"

/* Prints one line on standard error. */
void notice(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints @error and returns its exit status. */
int error_report(const GError *error);

#endif
