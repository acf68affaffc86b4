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

G_GNUC_PRINTF(2, 3) struct finding finding(enum check_state state, const char *format, ...);

struct check {
	const char *name;
	struct finding (*run)(void);
};

/* In the order of the report. An entry without a name ends the table. */
extern const struct check checks[];

#endif
