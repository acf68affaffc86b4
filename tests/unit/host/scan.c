// SPDX-License-Identifier: GPL-2.0-or-later
/* The firmware scan, against made-up decoders. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "core/size.h"
#include "map/scan.h"

#define REGIONS 6
#define MOST_PERIOD 5

/* From @start on, pieces of these lengths follow each other and go round @rows rows twice. */
struct region {
	uint64_t start;
	uint64_t lengths[MOST_PERIOD];
	unsigned int period, rows;
};

struct decoder {
	struct region regions[REGIONS];
	size_t count;
	uint32_t first_row;
	uint64_t closed_from; /* if not 0: from here on, each page spans two rows */
	uint64_t stop_after;  /* if not 0: the scan is interrupted after so many pieces */
};

static bool decode(void *context, uint64_t address, struct map_run *place, GError **error)
{
	const struct decoder *decoder = context;
	const struct region *region = &decoder->regions[decoder->count - 1];
	uint64_t cycle, offset, piece;

	while (region->start > address)
		region--;
	cycle = region->lengths[0];
	for (unsigned int i = 1; i < region->period; i++)
		cycle += region->lengths[i];
	offset = (address - region->start) % cycle;
	piece = (address - region->start) / cycle * region->period;
	for (unsigned int i = 0; offset >= region->lengths[i]; i++, piece++)
		offset -= region->lengths[i];
	place->group = 0;
	place->row =
		decoder->first_row + piece / region->rows / 2 * region->rows + piece % region->rows;
	if (decoder->closed_from && address >= decoder->closed_from)
		place->row += address >> 10 & 1;
	return true;
}

static bool advanced(void *context, GError **error)
{
	struct decoder *decoder = context;

	if (decoder->stop_after && !--decoder->stop_after)
		return refuse(error, "interrupted");
	return true;
}

static GArray *new_runs(void)
{
	return g_array_new(false, false, sizeof(struct map_run));
}

/* Returns the number of calls, or 0 if the scan fails. RAM has a hole, as a real host's does. */
static uint64_t scan(struct decoder *decoder, uint64_t end, uint64_t step, GArray *runs,
		     GError **error)
{
	struct extent ranges[] = { { MIB, 19 * MIB }, { 24 * MIB, end - 24 * MIB } };
	const struct extent_list ram = { .at = ranges, .count = G_N_ELEMENTS(ranges) };
	struct scan scan = { decode, advanced, decoder, step, runs };

	if (!scan_ram(&scan, &ram, error))
		return 0;
	assert_int_equal(scan.bytes, extent_list_bytes(&ram));
	return scan.calls;
}

static void assert_same(const GArray *runs, const GArray *expected)
{
	assert_int_equal(runs->len, expected->len);
	for (unsigned int i = 0; i < runs->len; i++) {
		const struct map_run *a = &g_array_index(runs, struct map_run, i);
		const struct map_run *b = &g_array_index(expected, struct map_run, i);

		assert_true(a->start == b->start && a->bytes == b->bytes && a->row == b->row &&
			    a->count == b->count && a->group == b->group);
	}
}

static struct decoder random_decoder(GRand *random)
{
	struct decoder decoder = { .count = REGIONS };

	for (size_t i = 0; i < REGIONS; i++) {
		struct region *region = &decoder.regions[i];
		uint64_t unit = FRAME_BYTES << g_rand_int_range(random, 0, 5);

		if (i)
			region->start =
				i * 40 * MIB + g_rand_int_range(random, 0, 4096) * FRAME_BYTES;
		region->period = g_rand_int_range(random, 1, MOST_PERIOD + 1);
		region->rows = g_rand_int_range(random, 2, 9);
		for (unsigned int n = 0; n < region->period; n++)
			region->lengths[n] = unit * g_rand_int_range(random, 1, 7);
	}
	return decoder;
}

static void the_pattern_gives_the_table_of_every_page(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t few = 0, many = 0;

	for (int round = 0; round < 100; round++) {
		struct decoder decoder = random_decoder(random);
		g_autoptr(GArray) runs = new_runs(), expected = new_runs();

		many += scan(&decoder, 256 * MIB, FRAME_BYTES, expected, NULL);
		few += scan(&decoder, 256 * MIB, 0, runs, NULL);
		assert_same(runs, expected);
	}
	assert_in_range(few, 1, many / 2);
}

static void a_large_host_takes_three_calls_a_piece(void **state)
{
	struct decoder decoder = { .regions = { { 0, { 768 * KIB }, 1, 4 } }, .count = 1 };
	g_autoptr(GArray) runs = new_runs();
	uint64_t calls = scan(&decoder, 512 * GIB, 0, runs, NULL);

	print_message("# 512 GiB in pieces of 768 KiB: %" PRIu64 " calls\n", calls);
	assert_in_range(calls, 1, 3 * 512 * GIB / (768 * KIB) + 20000);
}

static void pages_that_span_rows_are_found_after_the_pattern(void **state)
{
	struct decoder decoder = { .regions = { { 0, { 768 * KIB }, 1, 4 } }, .count = 1 };
	g_autoptr(GArray) runs = new_runs();
	g_autoptr(GError) error = NULL;

	decoder.closed_from = 700 * MIB;
	assert_int_equal(scan(&decoder, GIB, 0, runs, &error), 0);
	assert_non_null(strstr(error->message, "spans several rows"));
}

static void a_scan_resumes_wherever_it_stopped(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);

	for (int round = 0; round < 20; round++) {
		struct decoder decoder = random_decoder(random);
		g_autoptr(GArray) runs = new_runs(), expected = new_runs();
		uint64_t whole = scan(&decoder, 256 * MIB, 0, expected, NULL), rest;

		do {
			decoder.stop_after = g_rand_int_range(random, 1, 400);
			rest = scan(&decoder, 256 * MIB, 0, runs, NULL);
		} while (!rest);
		assert_same(runs, expected);
		assert_true(rest < whole);
	}
}

static void saved_runs_that_are_no_longer_true_are_dropped(void **state)
{
	struct decoder decoder = { .regions = { { 0, { 768 * KIB }, 1, 4 } }, .count = 1 };
	g_autoptr(GArray) runs = new_runs(), expected = new_runs();

	decoder.stop_after = 100;
	assert_int_equal(scan(&decoder, 256 * MIB, 0, runs, NULL), 0);
	decoder.first_row = 8;
	assert_true(scan(&decoder, 256 * MIB, 0, runs, NULL));
	assert_true(scan(&decoder, 256 * MIB, 0, expected, NULL));
	assert_same(runs, expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_pattern_gives_the_table_of_every_page),
		cmocka_unit_test(a_large_host_takes_three_calls_a_piece),
		cmocka_unit_test(pages_that_span_rows_are_found_after_the_pattern),
		cmocka_unit_test(a_scan_resumes_wherever_it_stopped),
		cmocka_unit_test(saved_runs_that_are_no_longer_true_are_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
