// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * No record crosses a span, so n records spoil at most n spans, whatever their
 * sizes and order: with more spans than records, one is always empty.
 *
 * Spans form groups, each with its own lock. A caller packs one group by best
 * fit and then moves to the next, so that callers seldom meet, and writes go
 * round all of guard memory rather than back to the lines just freed.
 */
#include "space.h"

#define GROUP_SPANS 512U
#define GROUP_WORDS (GROUP_SPANS / 64)

struct zstore_span {
	u32 free_units : ZSTORE_MAX_SPAN_UNITS; /* a bit mask */
	u32 strikes : 4;
	u32 retired : 1;
};

struct zstore_space_group {
	plat_spinlock_t lock;
	plat_atomic_t gaps; /* bit n: by_gap[n - 1] has a member; peeked at without the lock */
	u32 used_units;
	u32 used_spans;
	u64 by_gap[ZSTORE_MAX_SPAN_UNITS][GROUP_WORDS]; /* spans, by their longest gap less one */
} __aligned(64);

static u32 unit_mask(u32 first, u32 units)
{
	return ((1U << units) - 1) << first;
}

static u32 longest_gap(u32 free_units)
{
	u32 gap;

	for (gap = 0; free_units; gap++)
		free_units &= free_units >> 1;
	return gap;
}

/* Returns where the first run of @units free units starts. The caller knows that there is one. */
static u32 first_gap(u32 free_units, u32 units)
{
	while (--units)
		free_units &= free_units >> 1;
	return __ffs64(free_units);
}

/* Returns the first member of @set from @start on, or GROUP_SPANS if there is none. */
static u32 next_member(const u64 *set, u32 start)
{
	u64 wanted = ~0ULL << (start % 64);
	u32 word;

	for (word = start / 64; word < GROUP_WORDS; word++, wanted = ~0ULL)
		if (set[word] & wanted)
			return word * 64 + __ffs64(set[word] & wanted);
	return GROUP_SPANS;
}

static struct zstore_space_group *group_of(struct zstore_space *space, u32 span)
{
	return &space->groups[span / GROUP_SPANS];
}

/* Adds @span to the set for its longest gap, or takes it out if it is there. */
static void toggle_member(struct zstore_space *space, u32 span)
{
	struct zstore_space_group *group = group_of(space, span);
	u32 gap = longest_gap(space->spans[span].free_units);
	u64 gaps = plat_atomic_read(&group->gaps) & ~(1ULL << gap);
	u64 *set;

	if (!gap || space->spans[span].retired)
		return;
	set = group->by_gap[gap - 1];
	set[span % GROUP_SPANS / 64] ^= 1ULL << (span % 64);
	if (next_member(set, 0) < GROUP_SPANS)
		gaps |= 1ULL << gap;
	plat_atomic_set(&group->gaps, gaps);
}

static void toggle_units(struct zstore_space *space, struct zstore_extent extent)
{
	toggle_member(space, extent.span);
	space->spans[extent.span].free_units ^= unit_mask(extent.unit, zstore_units(extent.bytes));
	toggle_member(space, extent.span);
}

static bool span_is_empty(const struct zstore_space *space, u32 span)
{
	return space->spans[span].free_units == unit_mask(0, space->layout.span_units);
}

int zstore_space_init(struct zstore_space *space, const struct zstore_layout *layout,
		      const struct zint_allocator *allocator)
{
	u32 span;

	space->layout = *layout;
	space->group_count = DIV_ROUND_UP(layout->spans, GROUP_SPANS);
	space->spans = zint_alloc(allocator, layout->spans * sizeof(*space->spans));
	space->groups = zint_alloc(allocator, space->group_count * sizeof(*space->groups));
	if (!space->spans || !space->groups)
		return -ENOMEM;

	for (span = 0; span < layout->spans; span++) {
		if (span % GROUP_SPANS == 0) {
			plat_spin_init(&group_of(space, span)->lock);
			plat_yield();
		}
		space->spans[span].free_units = unit_mask(0, layout->span_units);
		toggle_member(space, span);
	}
	return 0;
}

void zstore_space_exit(struct zstore_space *space, const struct zint_allocator *allocator)
{
	zint_free(allocator, space->spans, space->layout.spans * sizeof(*space->spans));
	zint_free(allocator, space->groups, space->group_count * sizeof(*space->groups));
}

/* Returns the member with the shortest gap of at least @units, or GROUP_SPANS. */
static u32 best_member(struct zstore_space *space, u32 cursor, u32 units)
{
	struct zstore_space_group *group = group_of(space, cursor);
	u64 gaps = plat_atomic_read(&group->gaps) >> units;
	u32 gap;

	if (!gaps)
		return GROUP_SPANS;
	gap = units + __ffs64(gaps);
	/*
	 * An empty span behind the cursor may have been written a moment ago. Leaving it for the
	 * next round spreads writes out, so that few meet the line limit.
	 */
	return next_member(group->by_gap[gap - 1],
			   gap == space->layout.span_units ? cursor % GROUP_SPANS : 0);
}

static bool take_from_group(struct zstore_space *space, u32 *cursor, u32 min_gap,
			    struct zstore_extent *extent)
{
	struct zstore_space_group *group = group_of(space, *cursor);
	u32 units = zstore_units(extent->bytes);
	u32 member;

	if (!(plat_atomic_read(&group->gaps) >> min_gap))
		return false;

	plat_spin_lock(&group->lock);
	member = best_member(space, *cursor, min_gap);
	if (member < GROUP_SPANS) {
		extent->span = *cursor - *cursor % GROUP_SPANS + member;
		extent->unit = first_gap(space->spans[extent->span].free_units, units);
		if (span_is_empty(space, extent->span)) {
			*cursor = (extent->span + 1) % space->layout.spans;
			group->used_spans++;
		}
		group->used_units += units;
		toggle_units(space, *extent);
	}
	plat_spin_unlock(&group->lock);
	return member < GROUP_SPANS;
}

bool zstore_space_take(struct zstore_space *space, u32 *cursor, enum zstore_placement placement,
		       struct zstore_extent *extent)
{
	u32 min_gap =
		placement == ZSTORE_ALONE ? space->layout.span_units : zstore_units(extent->bytes);
	u32 i;

	/* The first group is searched again at the end, for its spans behind the cursor. */
	for (i = 0; i <= space->group_count; i++) {
		if (take_from_group(space, cursor, min_gap, extent))
			return true;
		*cursor = (*cursor / GROUP_SPANS + 1) % space->group_count * GROUP_SPANS;
	}
	plat_atomic_set(&space->full, true);
	return false;
}

void zstore_space_release(struct zstore_space *space, struct zstore_extent extent)
{
	struct zstore_space_group *group = group_of(space, extent.span);

	plat_spin_lock(&group->lock);
	toggle_units(space, extent);
	group->used_units -= zstore_units(extent.bytes);
	if (span_is_empty(space, extent.span))
		group->used_spans--;
	plat_spin_unlock(&group->lock);
	if (zstore_space_seems_full(space))
		plat_atomic_set(&space->full, false);
}

void zstore_space_strike(struct zstore_space *space, u32 nr)
{
	struct zstore_space_group *group = group_of(space, nr);
	struct zstore_span *span = &space->spans[nr];

	plat_spin_lock(&group->lock);
	if (span->strikes < ZSTORE_STRIKES_TO_RETIRE &&
	    ++span->strikes == ZSTORE_STRIKES_TO_RETIRE &&
	    plat_atomic_fetch_add(&space->condemned, 1) < space->layout.retirable) {
		toggle_member(space, nr);
		span->retired = true;
	}
	plat_spin_unlock(&group->lock);
}

bool zstore_space_is_retired(struct zstore_space *space, u32 span)
{
	struct zstore_space_group *group = group_of(space, span);
	bool retired;

	plat_spin_lock(&group->lock);
	retired = space->spans[span].retired;
	plat_spin_unlock(&group->lock);
	return retired;
}

void zstore_space_add_stats(struct zstore_space *space, struct zstore_stats *stats)
{
	u32 span_bytes = space->layout.span_units * ZSTORE_UNIT;
	u64 condemned = plat_atomic_read(&space->condemned);
	u32 i;

	stats->retired_bytes = min(condemned, (u64)space->layout.retirable) * span_bytes;
	for (i = 0; i < space->group_count; i++) {
		struct zstore_space_group *group = &space->groups[i];

		plat_spin_lock(&group->lock);
		stats->guard_used_bytes += (u64)group->used_units * ZSTORE_UNIT;
		stats->guard_span_bytes += (u64)group->used_spans * span_bytes;
		plat_spin_unlock(&group->lock);
	}
}
