/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The header that declares amd_smn_read() has moved twice since Linux 6.12. */
#ifndef ZEBRAM_REGISTERS_COMPAT_H
#define ZEBRAM_REGISTERS_COMPAT_H

/* Probe HAVE_SMN_IN_AMD_NB in asm/amd_nb.h for \<amd_smn_read\( */
/* Probe HAVE_SMN_IN_AMD_NODE in asm/amd_node.h for \<amd_smn_read\( */
#if defined(HAVE_SMN_IN_AMD_NB)
#include <asm/amd_nb.h>
#elif defined(HAVE_SMN_IN_AMD_NODE)
#include <asm/amd_node.h>
#else
#include <asm/amd/node.h>
#endif

#endif
