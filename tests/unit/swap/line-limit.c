// SPDX-License-Identifier: GPL-2.0-or-later
/* No line of guard memory is touched more than the limit in any window, whatever is asked. */
#include "harness.h"

#define ROUNDS 2000
#define SLOTS 4
#define WINDOW_NS ZSTORE_DEFAULT_WINDOW_NS

static struct zstore_config config;
static struct zstore *store;
static u64 seed;

static void reread(u32 round)
{
	expect_page(store, round % SLOTS, round % SLOTS, 1500);
}

static void rewrite(u32 round)
{
	write_page(store, round % SLOTS, round, 16 + random_below(&seed, 4081));
}

static void read_a_lost_page(u32 round)
{
	if (!round)
		ruin(store, &config, 0);
	expect_error(store, 0);
}

static void read_a_page_that_keeps_flipping(u32 round)
{
	*record_of(store, &config, 0) ^= 1;
	expect_page(store, 0, 0, 1500);
}

/* The scrubber passes over hot records, so it is the reads that wait. */
static void scrub_and_reread(u32 round)
{
	u32 cursor = 0;

	zstore_scrub(store, &cursor, 5 * SLOTS);
	reread(round);
}

/* Pauses let bursts fall across the ends of guard.c's epochs, and stalls delay transfers. */
static void do_anything_at_any_time(u32 round)
{
	u32 slot = random_below(&seed, SLOTS);
	struct page page;

	if (!random_below(&seed, 40))
		advance_clock(random_below(&seed, 2 * WINDOW_NS));
	if (!random_below(&seed, 40))
		machine.stall_ns = random_below(&seed, 3 * WINDOW_NS);
	if (!random_below(&seed, 50))
		zstore_discard(store, slot);
	else if (!random_below(&seed, 8))
		rewrite(slot);
	else
		assert_int_equal(zstore_read(store, slot, &page), 0);
}

static unsigned int peak_under(void (*request)(u32 round), u32 cache_pages, u32 line_limit)
{
	u64 waits;

	seed = 1;
	config = make_config(SLOTS + 1);
	config.cache_pages = cache_pages;
	config.line_limit = line_limit;
	store = open_store(&config);
	start_watching(&config);
	for (u32 slot = 0; slot < SLOTS; slot++)
		write_page(store, slot, slot, 1500);
	assert_int_equal(zstore_drain_cache(store), 0);

	for (u32 round = 0; round < ROUNDS; round++) {
		request(round);
		advance_clock(10000);
	}
	waits = stats_of(store).waits;
	close_store(store, &config);
	/* The retries of a lost page are refused at the limit, where all other requests wait. */
	assert_int_equal(waits == 0,
			 line_limit == ZSTORE_NO_LINE_LIMIT || request == read_a_lost_page);
	return stop_watching();
}

static void expect_bound(void (*request)(u32 round), u32 cache_pages)
{
	assert_in_range(peak_under(request, cache_pages, 0), 6, ZSTORE_DEFAULT_LINE_LIMIT);
	assert_true(peak_under(request, cache_pages, ZSTORE_NO_LINE_LIMIT) >
		    2 * ZSTORE_DEFAULT_LINE_LIMIT);
}

static void repeated_reads_are_bounded(void **state)
{
	expect_bound(reread, 0);
}

static void rewrites_are_bounded(void **state)
{
	expect_bound(rewrite, 0);
}

static void failed_reads_are_bounded(void **state)
{
	expect_bound(read_a_lost_page, 2);
}

static void repairs_are_bounded(void **state)
{
	expect_bound(read_a_page_that_keeps_flipping, 0);
}

static void scrubbing_is_bounded(void **state)
{
	expect_bound(scrub_and_reread, 0);
}

static void thrashing_a_tiny_cache_is_bounded(void **state)
{
	expect_bound(reread, 2);
	expect_bound(rewrite, 2);
}

static void bursts_and_stalls_are_bounded(void **state)
{
	expect_bound(do_anything_at_any_time, 0);
	expect_bound(do_anything_at_any_time, 1);
}

static void other_limits_hold(void **state)
{
	static const u32 limits[] = { ZSTORE_MIN_LINE_LIMIT, 3, 15, 16, 100 };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		assert_in_range(peak_under(reread, 0, limits[i]), limits[i] / 2, limits[i]);
		assert_in_range(peak_under(do_anything_at_any_time, 0, limits[i]), 2, limits[i]);
	}
}

static void writes_move_to_cool_lines_so_that_nothing_waits(void **state)
{
	config = make_config(2048);
	seed = 1;
	store = open_store(&config);
	for (u32 round = 0; round < ROUNDS; round++) {
		size_t noise = 16 + random_below(&seed, 4081);

		write_page(store, round % SLOTS, round, noise);
		expect_page(store, round % SLOTS, round, noise);
	}
	assert_int_equal(stats_of(store).waits, 0);
	close_store(store, &config);
}

static void discard_slot_0(void)
{
	assert_int_equal(zstore_discard(store, 0), 0);
}

/* The discard comes from inside the reader's sleep, so it would hang on any lock held there. */
static void a_discard_does_not_wait_for_a_sleeping_reader(void **state)
{
	config = make_config(8);
	config.line_limit = ZSTORE_MIN_LINE_LIMIT;
	store = open_store(&config);
	write_page(store, 0, 1, 1000);
	machine.on_sleep = discard_slot_0;
	expect_page(store, 0, 0, 0);
	assert_int_equal(stats_of(store).waits, 1);
	close_store(store, &config);
}

static void a_discard_does_not_wait_for_a_sleeping_eviction(void **state)
{
	config = make_config(3);
	config.cache_pages = 1;
	config.line_limit = ZSTORE_MIN_LINE_LIMIT;
	store = open_store(&config);
	for (u32 round = 0; round < 4; round++)
		write_page(store, !(round % 2), round, INCOMPRESSIBLE);
	machine.on_sleep = discard_slot_0;
	write_page(store, 1, 9, INCOMPRESSIBLE);
	assert_null(machine.on_sleep);
	expect_page(store, 0, 0, 0);
	assert_int_equal(stats_of(store).guard_used_bytes, 0);
	close_store(store, &config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repeated_reads_are_bounded),
		cmocka_unit_test(rewrites_are_bounded),
		cmocka_unit_test(failed_reads_are_bounded),
		cmocka_unit_test(repairs_are_bounded),
		cmocka_unit_test(scrubbing_is_bounded),
		cmocka_unit_test(thrashing_a_tiny_cache_is_bounded),
		cmocka_unit_test(bursts_and_stalls_are_bounded),
		cmocka_unit_test(other_limits_hold),
		cmocka_unit_test(writes_move_to_cool_lines_so_that_nothing_waits),
		cmocka_unit_test(a_discard_does_not_wait_for_a_sleeping_reader),
		cmocka_unit_test(a_discard_does_not_wait_for_a_sleeping_eviction),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
