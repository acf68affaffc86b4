/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The header that declares amd_smn_read() has moved twice since Linux 6.12. */
#ifndef ZEBRAM_REGISTERS_COMPAT_H
#define ZEBRAM_REGISTERS_COMPAT_H

#if __has_include(<asm/amd/node.h>)
#include <asm/amd/node.h>
#elif __has_include(<asm/amd_node.h>)
#include <asm/amd_node.h>
#else
#include <asm/amd_nb.h>
#endif

#endif
