/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a stock KVM build the page tables of a domain's holder in that domain's frames. */
#ifndef ZEBRAM_HOOKS_H
#define ZEBRAM_HOOKS_H

int zebram_hooks_init(void);
void zebram_hooks_exit(void);

#endif
