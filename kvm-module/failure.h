/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a frame of the pool fail in the way that a page of an ordinary VM does. */
#ifndef ZEBRAM_FAILURE_H
#define ZEBRAM_FAILURE_H

int zebram_failure_init(void);
void zebram_failure_exit(void);

#endif
