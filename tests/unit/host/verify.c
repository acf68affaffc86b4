// SPDX-License-Identifier: GPL-2.0-or-later
/* The timing test against a model of latency, with seeded noise. No real memory is timed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "core/size.h"
#include "map/verify.h"
#include "remapper/format.h"

#define SEEDS 4
#define WINDOW_NS 64000000
#define MOST_READS_A_WINDOW 2048
#define MEASUREMENTS_A_WINDOW (MOST_READS_A_WINDOW / (2 * VERIFY_ROUNDS))

/* In ticks, for the three timed rounds together. */
#define READ 900
#define CONFLICT 300
#define REFRESH 1000

struct noise {
	unsigned int jitter;   /* the width of each of three even draws that add up */
	double refreshes;      /* the share of measurements that wait for one */
	unsigned int distance; /* what the furthest channel adds */
	unsigned int tick;     /* the clock's step */
	unsigned int burst;    /* more jitter, for one second in four */
};

static const struct noise quiet = { 10, 0.02, 0, 1, 0 };
static const struct noise server = { 40, 0.12, 200, 25, 0 };

struct machine {
	uint64_t row_bytes; /* rows lie end to end from address 0 */
	unsigned int banks;
	uint64_t piece;	       /* if not 0, pieces of this size go round four rows */
	unsigned int conflict; /* in ticks */
	bool closes_rows;
	struct noise noise;
	struct extent frames;

	GRand *random;
	uint64_t now_ns, count;
	uint64_t times[MEASUREMENTS_A_WINDOW];
};

static const struct machine desktop = {
	.row_bytes = 256 * KIB, .banks = 32, .conflict = CONFLICT, .frames = { 64 * MIB, 32 * MIB }
};
static const struct machine epyc = { .row_bytes = 12 * MIB,
				     .banks = 1536,
				     .conflict = CONFLICT,
				     .frames = { 120 * MIB, 1536 * MIB } };

#define DESKTOP_MAP "run 0 256K 0-1023"
#define EPYC_MAP "run 0 12M 0-255"

static uint64_t row_of(const struct machine *machine, uint64_t phys)
{
	if (machine->piece)
		return phys / (4 * machine->row_bytes) * 4 + phys / machine->piece % 4;
	return phys / machine->row_bytes;
}

static unsigned int bank_of(const struct machine *machine, uint64_t phys)
{
	return (phys / 256 * UINT64_C(0x9e3779b97f4a7c15) >> 32) % machine->banks;
}

static uint64_t jitter(struct machine *machine, unsigned int width)
{
	uint64_t sum = 0;

	for (int i = 0; i < 3; i++)
		sum += g_rand_int_range(machine->random, 0, width + 1);
	return sum;
}

/* Every test also checks the pace, and that only the given frames are read. */
static void check_access(struct machine *machine, uint64_t a, uint64_t b)
{
	uint64_t *earlier = &machine->times[machine->count % MEASUREMENTS_A_WINDOW];

	assert_true(a - machine->frames.start < machine->frames.bytes);
	assert_true(b - machine->frames.start < machine->frames.bytes);
	if (machine->count++ >= MEASUREMENTS_A_WINDOW)
		assert_true(machine->now_ns - *earlier > WINDOW_NS);
	*earlier = machine->now_ns;
}

static uint64_t measure(void *context, uint64_t a, uint64_t b)
{
	struct machine *machine = context;
	const struct noise *noise = &machine->noise;
	unsigned int bank_a = bank_of(machine, a), bank_b = bank_of(machine, b);
	uint64_t time = READ + noise->distance * MAX(bank_a % 4, bank_b % 4) / 3;
	bool reopens = row_of(machine, a) != row_of(machine, b) || (machine->closes_rows && a != b);

	check_access(machine, a, b);
	if (bank_a == bank_b && reopens)
		time += machine->conflict;
	time += jitter(machine, noise->jitter);
	if (machine->now_ns / 1000000000 % 4 == 3)
		time += jitter(machine, noise->burst);
	if (g_rand_double(machine->random) < noise->refreshes)
		time += g_rand_int_range(machine->random, 0, REFRESH);
	machine->now_ns += 1000;
	return time / noise->tick * noise->tick;
}

static uint64_t wait_until(void *context, uint64_t ns)
{
	struct machine *machine = context;

	machine->now_ns = MAX(machine->now_ns, ns);
	return machine->now_ns;
}

static struct verify_result run(struct machine machine, struct noise noise, const char *lines,
				uint32_t seed)
{
	g_autofree char *text = g_strconcat("zebram-map 1\nviews none\n", lines, NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(~seed);
	const struct verify_timer timer = { measure, wait_until, &machine };
	const struct extent_list frames = { .at = &machine.frames, .count = 1 };
	struct verify_result result;
	struct remap_error error;
	struct map map;

	if (map_read(&map, text, &error))
		fail_msg("%s", error.text);
	machine.noise = noise;
	machine.random = random;
	verify_map(&map, &frames, &timer, seed, &result);
	map_release(&map);
	assert_true(result.ns < 55 * UINT64_C(1000000000));
	assert_int_equal(result.reads, machine.count * 2 * VERIFY_ROUNDS);
	return result;
}

static void expect(struct machine machine, struct noise noise, const char *lines,
		   enum verify_verdict verdict, const char *words)
{
	for (uint32_t seed = 1; seed <= SEEDS; seed++) {
		struct verify_result result = run(machine, noise, lines, seed);

		if (result.verdict != verdict || !strstr(result.cause, words))
			fail_msg("seed %u, %.40s: verdict %d after %u boundaries: %s", seed, lines,
				 result.verdict, result.boundaries, result.cause);
	}
}

static void a_true_map_agrees(void **state)
{
	expect(desktop, quiet, DESKTOP_MAP, VERIFY_AGREES, "");
	expect(desktop, server, DESKTOP_MAP, VERIFY_AGREES, "");
	expect(epyc, server, EPYC_MAP, VERIFY_AGREES, "");
}

static void a_map_that_is_off_by_a_page_disagrees(void **state)
{
	expect(desktop, server, "run 4K 256K 0-1023", VERIFY_DISAGREES, "one row");
	expect(desktop, server, "run 252K 256K 0-1023", VERIFY_DISAGREES, "one row");
	expect(epyc, server, "run 4K 12M 0-255", VERIFY_DISAGREES, "one row");
}

static void rows_of_the_wrong_size_disagree(void **state)
{
	expect(desktop, server, "run 0 512K 0-1023", VERIFY_DISAGREES, "in one row, but");
	expect(desktop, server, "run 0 128K 0-1023", VERIFY_DISAGREES, "the two are one row");
	expect(epyc, server, "run 0 6M 0-511", VERIFY_DISAGREES, "the two are one row");
}

static void rows_in_pieces_are_followed(void **state)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	struct machine machine = desktop;

	machine.piece = 128 * KIB;
	for (unsigned int half = 0; half < 256; half++)
		g_string_append_printf(lines, "run %uK 128K %u-%u\n", half * 512, half / 2 * 4,
				       half / 2 * 4 + 3);
	expect(machine, server, lines->str, VERIFY_AGREES, "");
	expect(machine, server, DESKTOP_MAP, VERIFY_DISAGREES, "in one row, but");
}

static void coupled_twins_may_conflict(void **state)
{
	struct machine machine = desktop;

	machine.frames = (struct extent){ 0, 64 * MIB };
	expect(machine, server, "run 0 256K 0-255\ncoupled 128", VERIFY_AGREES, "");
}

static void what_cannot_be_seen_is_inconclusive(void **state)
{
	const struct noise loud = { 500, 0.3, 200, 1, 0 };
	struct machine machine = desktop;

	expect(desktop, loud, DESKTOP_MAP, VERIFY_INCONCLUSIVE, "noise");
	machine.conflict = 0;
	expect(machine, quiet, DESKTOP_MAP, VERIFY_INCONCLUSIVE, "no conflicts stand out");
	machine = desktop;
	machine.closes_rows = true;
	expect(machine, quiet, DESKTOP_MAP, VERIFY_INCONCLUSIVE, "open page policy");
	machine = desktop;
	machine.frames.bytes = MIB;
	expect(machine, quiet, DESKTOP_MAP, VERIFY_INCONCLUSIVE, "only 3 pairs");
}

/* From noise that hides nothing to noise that hides all, steady and in bursts. */
static void noise_never_gives_the_wrong_verdict(void **state)
{
	unsigned int agreed = 0, runs = 0;

	for (unsigned int width = 20; width <= 320; width += 30)
		for (unsigned int burst = 0; burst <= 1200; burst += 600) {
			const struct noise noise = { width, 0.12, 200, 1, burst };
			enum verify_verdict truth =
				run(desktop, noise, DESKTOP_MAP, ++runs).verdict;

			assert_int_not_equal(truth, VERIFY_DISAGREES);
			assert_int_not_equal(
				run(desktop, noise, "run 4K 256K 0-1023", runs).verdict,
				VERIFY_AGREES);
			agreed += truth == VERIFY_AGREES;
		}
	assert_in_range(agreed, 1, runs - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_true_map_agrees),
		cmocka_unit_test(a_map_that_is_off_by_a_page_disagrees),
		cmocka_unit_test(rows_of_the_wrong_size_disagree),
		cmocka_unit_test(rows_in_pieces_are_followed),
		cmocka_unit_test(coupled_twins_may_conflict),
		cmocka_unit_test(what_cannot_be_seen_is_inconclusive),
		cmocka_unit_test(noise_never_gives_the_wrong_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
