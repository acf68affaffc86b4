/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A walk through ranges of memory, a slice at a time. No system calls. */
#ifndef ZEBRAM_FLIPS_COURSE_H
#define ZEBRAM_FLIPS_COURSE_H

#include "core/size.h"
#include "remapper/layout.h"

/* The module reads so much in some 10 ms, which is how long a VM's start may have to wait. */
#define COURSE_SLICE_BYTES (128 * MIB)

struct course {
	struct extent_list ranges;
	size_t next;	 /* the range in which it goes on */
	uint64_t offset; /* within that */
};

static inline bool course_ended(const struct course *course)
{
	return course->next == course->ranges.count;
}

/* Replaces the contents of @slice with what comes next, which is nothing at the end. */
void course_take(struct course *course, struct extent_list *slice);

void course_restart(struct course *course);

/*
 * Takes over @ranges, and goes on in them from the address that it had reached. Both lists are
 * sorted. So VMs that come and go cannot keep the walk from getting to the end.
 */
void course_replace(struct course *course, struct extent_list *ranges);

#endif
