/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ZEBRAM_SWAP_STATUS_H
#define ZEBRAM_SWAP_STATUS_H

#include "util.h"

enum status_format {
	AS_TEXT,
	AS_JSON,
	AS_PROMETHEUS
};

/* REFUSED if the device is not up. The formats for programs then still say so. */
enum outcome status_print(enum status_format format);

#endif
