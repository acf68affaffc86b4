/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The checks of whether the modules and the pool will be back after a reboot. */
#ifndef ZEBRAM_CHECK_BOOT_H
#define ZEBRAM_CHECK_BOOT_H

#include "check/check.h"

struct finding check_secure_boot(void);
struct finding check_next_kernel(void);
struct finding check_pool_unit(void);

#endif
