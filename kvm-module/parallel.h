/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Work on every frame of a domain, shared among CPUs. One CPU alone cannot fill a memory bus. */
#ifndef ZEBRAM_PARALLEL_H
#define ZEBRAM_PARALLEL_H

#include "region.h"

int zebram_parallel_init(void);
void zebram_parallel_exit(void);

/* Works on the frames of @span from @first to @last. No piece ends inside a huge page. */
typedef void zebram_piece_job(const struct zspan *span, unsigned long first, unsigned long last);

/* Calls @job for pieces that together are all of @spans, and returns when it has finished. */
void zebram_parallel_run(const struct zspan *spans, u32 count, zebram_piece_job *job);

#endif
