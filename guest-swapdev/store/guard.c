// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All access to guard memory goes through this file, which enforces the line
 * limit: no cache line is transferred to or from DRAM more than that many times
 * in one refresh window. Without it, swapping could hammer the safe rows.
 *
 * Time is cut into epochs as long as a refresh window. Wherever a window
 * starts, it lies within two successive epochs, so it is enough to bound the
 * sum of this epoch's transfers and the last one's. They are counted by unit:
 * a copy passes over each line once, so no line has had more than its unit.
 */
#include "guard.h"

#define READ_COST 1
#define WRITE_COST 2 /* the line is fetched, and later written back */
#define COUNT_BITS 4
#define COUNT_MAX ((1U << COUNT_BITS) - 1)

struct span_heat {
	u16 epoch;   /* wraps, which can only make old counts look recent */
	u8 counts[]; /* by unit: that epoch's in the low half, the one before in the high */
};

struct zstore_guard_stripe {
	plat_spinlock_t lock;
} __aligned(64);

static size_t heat_size(const struct zstore_layout *layout)
{
	return sizeof(struct span_heat) + DIV_ROUND_UP(layout->span_units, 2) * 2;
}

/*
 * A count has only four bits. For a larger limit the window is divided into equal parts, and each
 * part gets its share of the limit, so that their sum stays within it.
 */
static void set_limit(struct zstore_guard *guard, const struct zstore_config *config)
{
	u32 limit = config->line_limit ?: ZSTORE_DEFAULT_LINE_LIMIT;
	u64 window_ns = config->window_ns ?: ZSTORE_DEFAULT_WINDOW_NS;
	u32 parts = DIV_ROUND_UP((u64)limit, COUNT_MAX);

	guard->limit = limit == ZSTORE_NO_LINE_LIMIT ? 0 : limit / parts;
	guard->epoch_ns = DIV_ROUND_UP(window_ns, parts);
}

int zstore_guard_init(struct zstore_guard *guard, const struct zstore_layout *layout,
		      const struct zstore_config *config, const struct zint_allocator *allocator)
{
	u32 i;

	guard->layout = *layout;
	guard->memory = config->guard;
	set_limit(guard, config);

	guard->heat = zint_alloc(allocator, layout->spans * heat_size(layout));
	guard->stripes = zint_alloc(allocator, layout->stripes * sizeof(*guard->stripes));
	if (!guard->heat || !guard->stripes)
		return -ENOMEM;
	for (i = 0; i < layout->stripes; i++)
		plat_spin_init(&guard->stripes[i].lock);
	return 0;
}

void zstore_guard_exit(struct zstore_guard *guard, const struct zint_allocator *allocator)
{
	zint_free(allocator, guard->heat, guard->layout.spans * heat_size(&guard->layout));
	zint_free(allocator, guard->stripes, guard->layout.stripes * sizeof(*guard->stripes));
}

/* Returns the span's counts as of @now. */
static u8 *counts_at(struct zstore_guard *guard, u32 span, u64 now)
{
	struct span_heat *heat = (void *)(guard->heat + span * heat_size(&guard->layout));
	u16 epoch = now / guard->epoch_ns;
	u16 age = epoch - heat->epoch;
	u32 i, units = guard->layout.span_units;

	if (age == 1)
		for (i = 0; i < units; i++)
			heat->counts[i] <<= COUNT_BITS;
	else if (age)
		memset(heat->counts, 0, units);
	heat->epoch = epoch;
	return heat->counts;
}

static u64 time_to_wait(struct zstore_guard *guard, struct zstore_extent extent, u32 room)
{
	u64 now = plat_now_ns();
	const u8 *counts = counts_at(guard, extent.span, now) + extent.unit;
	u32 i;

	for (i = 0; i < zstore_units(extent.bytes); i++)
		if ((counts[i] & COUNT_MAX) + (counts[i] >> COUNT_BITS) + room > guard->limit)
			return guard->epoch_ns - now % guard->epoch_ns;
	return 0;
}

/*
 * Reads the clock again, after the copy: a CPU can be taken away at any point,
 * and a transfer booked before it happened would be forgotten too soon.
 */
static void charge(struct zstore_guard *guard, struct zstore_extent extent, u32 cost)
{
	u8 *counts = counts_at(guard, extent.span, plat_now_ns()) + extent.unit;
	u32 i;

	for (i = 0; i < zstore_units(extent.bytes); i++)
		counts[i] += cost;
}

/*
 * Returns the lock of a span's counts and bytes. 32 neighbouring spans share one, so that a CPU
 * that works through them in order keeps the lock in its cache.
 */
static plat_spinlock_t *lock_of(struct zstore_guard *guard, u32 span)
{
	return &guard->stripes[span / 32 & (guard->layout.stripes - 1)].lock;
}

/*
 * Reads into @to or, if that is NULL, writes @from. The check, the copy and the charge happen under
 * one lock, or two CPUs could both use a line's last transfer.
 */
static u64 transfer(struct zstore_guard *guard, struct zstore_extent extent, void *to,
		    const void *from)
{
	plat_spinlock_t *lock = lock_of(guard, extent.span);
	u8 *place = guard->memory + zstore_extent_offset(&guard->layout, extent);
	u32 cost = to ? READ_COST : WRITE_COST;
	/*
	 * A write must leave room for one read. A refused write can try another place, but a
	 * refused read can only wait.
	 */
	u32 room = to ? cost : min(cost + READ_COST, guard->limit);
	u64 wait_ns;

	plat_spin_lock(lock);
	wait_ns = guard->limit ? time_to_wait(guard, extent, room) : 0;
	if (!wait_ns) {
		if (to)
			plat_guard_read(to, place, extent.bytes);
		else
			plat_guard_write(place, from, extent.bytes);
		if (guard->limit)
			charge(guard, extent, cost);
	}
	plat_spin_unlock(lock);
	return wait_ns;
}

u64 zstore_guard_read(struct zstore_guard *guard, struct zstore_extent extent, void *record)
{
	return transfer(guard, extent, record, NULL);
}

u64 zstore_guard_write(struct zstore_guard *guard, struct zstore_extent extent, const void *record)
{
	return transfer(guard, extent, NULL, record);
}
