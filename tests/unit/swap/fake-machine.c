// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes the place of integrity/user/machine.c. It notes the time of every
 * transfer of every line, and so shares no reasoning with guard.c.
 */
#include "harness.h"

#define LINE 64
#define HISTORY 256

struct line {
	u64 times[HISTORY];
	unsigned int count;
};

struct machine machine;

static plat_atomic_t clock_ns;
static const u8 *watched;
static struct line *lines;
static unsigned int peak;

u64 plat_now_ns(void)
{
	return plat_atomic_read(&clock_ns);
}

void advance_clock(u64 ns)
{
	plat_atomic_fetch_add(&clock_ns, ns);
}

void plat_sleep_ns(u64 ns)
{
	void (*hook)(void) = machine.on_sleep;

	if (hook) {
		machine.on_sleep = NULL;
		hook();
	}
	advance_clock(ns);
}

static void note_line(struct line *line)
{
	u64 now = plat_now_ns();
	unsigned int recent = 0;

	line->times[line->count++ % HISTORY] = now;
	while (recent < min(line->count, HISTORY) &&
	       now - line->times[(line->count - 1 - recent) % HISTORY] <= ZSTORE_DEFAULT_WINDOW_NS)
		recent++;
	peak = max(peak, recent);
}

static void note(const u8 *guard, size_t bytes, unsigned int weight)
{
	if (!watched)
		return;
	advance_clock(machine.stall_ns);
	machine.stall_ns = 0;
	machine.transfers++;
	for (size_t i = (guard - watched) / LINE; i <= (guard - watched + bytes - 1) / LINE; i++)
		for (unsigned int n = 0; n < weight; n++)
			note_line(&lines[i]);
}

void plat_guard_read(void *to, const void *guard, size_t bytes)
{
	static plat_atomic_t reads;

	note(guard, bytes, 1);
	memcpy(to, guard, bytes);
	if (machine.flip_one_in && !(plat_atomic_fetch_add(&reads, 1) % machine.flip_one_in))
		flip_bit(to, 0);
}

void plat_guard_write(void *guard, const void *from, size_t bytes)
{
	note(guard, bytes, 2);
	memcpy(guard, from, bytes);
}

void start_watching(const struct zstore_config *config)
{
	lines = calloc(config->guard_bytes / LINE, sizeof(*lines));
	assert_non_null(lines);
	watched = config->guard;
	machine.transfers = 0;
	peak = 0;
}

unsigned int stop_watching(void)
{
	free(lines);
	watched = NULL;
	return peak;
}
