/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The zebram command's use of zebram-prefetch.ko. */
#ifndef ZEBRAM_PREFETCH_FLAG_H
#define ZEBRAM_PREFETCH_FLAG_H

#include <sys/types.h>

#include "core/error.h"

/* Refuses unless the module is loaded, which it is only on a CPU that obeys it. */
bool prefetch_available(GError **error);

bool prefetch_flag_self(GError **error);

/* Flags every thread of a running process. Needs root. */
bool prefetch_flag_process(pid_t pid, GError **error);

/* Whether every thread of a process is flagged. Needs root. */
bool prefetch_is_flagged(pid_t pid);

#endif
