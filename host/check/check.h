/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The checks of "zebram check". Each looks, changes nothing, and reports one finding. */
#ifndef ZEBRAM_CHECK_CHECK_H
#define ZEBRAM_CHECK_CHECK_H

#include "core/error.h"

enum check_state {
	CHECK_OK,
	CHECK_WARNING, /* hardened VMs start, but something is not covered */
	CHECK_FAILED,
};

struct finding {
	enum check_state state;
	char *text; /* unless all is well: the cause, "; ", the fix */
};

struct finding finding(enum check_state state, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct finding check_map(void);
struct finding check_fingerprint(void);
struct finding check_coverage(void);
struct finding check_bare_metal(void);
struct finding check_module(void);
struct finding check_pool(void);
struct finding check_reach(void);
struct finding check_throttle(void);
struct finding check_hook(void);
struct finding check_cover(void);
struct finding check_apparmor(void);
struct finding check_kvm(void);
struct finding check_secure_boot(void);
struct finding check_next_kernel(void);
struct finding check_pool_unit(void);

#endif
