// SPDX-License-Identifier: GPL-2.0-or-later
#include "flips/course.h"
#include "map/load.h"

void course_take(struct course *course, struct extent_list *slice)
{
	slice->count = 0;
	for (uint64_t room = COURSE_SLICE_BYTES; room && !course_ended(course);) {
		const struct extent *range = &course->ranges.at[course->next];
		uint64_t bytes = MIN(room, range->bytes - course->offset);

		extents_add(slice, range->start + course->offset, bytes);
		room -= bytes;
		course->offset += bytes;
		if (course->offset == range->bytes) {
			course->next++;
			course->offset = 0;
		}
	}
}

void course_restart(struct course *course)
{
	course->next = 0;
	course->offset = 0;
}

void course_replace(struct course *course, struct extent_list *ranges)
{
	uint64_t address = 0;

	if (!course_ended(course))
		address = course->ranges.at[course->next].start + course->offset;
	extent_list_free(&course->ranges);
	*course = (struct course){ *ranges };
	*ranges = (struct extent_list){ 0 };

	for (; !course_ended(course); course->next++) {
		const struct extent *range = &course->ranges.at[course->next];

		if (address < range->start + range->bytes) {
			course->offset = MAX(address, range->start) - range->start;
			return;
		}
	}
}
