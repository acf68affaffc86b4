/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ZEBRAM_CMD_PICTURE_H
#define ZEBRAM_CMD_PICTURE_H

#include "core/error.h"
#include "remapper/layout.h"

/* Prints an SVG picture of the pool's rows, by owner and kind. */
bool picture_print(const struct layout *layout, unsigned int fence_rows, GError **error);

#endif
