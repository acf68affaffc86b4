/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The header that declares amd_smn_read() has moved twice since Linux 6.12. */
#ifndef ZEBRAM_REGISTERS_COMPAT_H
#define ZEBRAM_REGISTERS_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
#include <asm/amd/node.h>
#elif LINUX_VERSION_CODE >= KERNEL_VERSION(6, 14, 0)
#include <asm/amd_node.h>
#else
#include <asm/amd_nb.h>
#endif

#endif
