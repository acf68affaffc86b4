// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Nothing here uses the map's banks, since placement does not and a table has none. In
 * their place, one address is tried against so many others that some must share its bank.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "core/size.h"
#include "map/verify.h"

#define LINE_BYTES 64
#define TIME_LIMIT_NS (50 * UINT64_C(1000000000))

/* No bank opens less at once, so a row's bytes over this bound the number of banks. */
#define LEAST_BANK_ROW (4 * KIB)
#define LEAST_BANKS 128

/* Tries for each bank. N tries miss a given bank with a chance of at most e^-N. */
#define TRIES_INSIDE 1
#define TRIES_ACROSS 20
#define TRIES_TO_CALIBRATE 8
/* The map under test may have far too few banks, and the calibration must not depend on it. */
#define LEAST_CALIBRATION_TRIES 4096

#define LEAST_BOUNDARIES 8
#define MOST_BOUNDARIES 96
/* The calibration stays within this many rows, which likely share their DIMMs. */
#define NEAR_ROWS 8

#define NOISE_SAMPLES 129
#define SLOWEST 3
#define VOTES 10
#define MOST_AGAINST 2
#define TRIES_A_BASELINE 32

struct pair {
	uint64_t a, b;
};

struct trial {
	const struct map *map;
	const struct verify_timer *timer;
	struct verify_result *result;
	GRand *random;
	GArray *rows; /* uint32_t: each lies wholly in the frames, and so does the next row */
	uint64_t banks;
	uint64_t started_ns, now_ns;
	int64_t threshold;
	struct pair slow, fast; /* one that is known to conflict, and one that is known not to */
};

enum outcome {
	CONFIRMED,
	DOUBTFUL,
	CONCLUDED /* the result has its verdict */
};

G_GNUC_PRINTF(3, 4)
static enum outcome conclude(struct trial *trial, enum verify_verdict verdict, const char *format,
			     ...)
{
	va_list args;

	trial->result->verdict = verdict;
	va_start(args, format);
	g_vsnprintf(trial->result->cause, sizeof(trial->result->cause), format, args);
	va_end(args);
	return CONCLUDED;
}

static bool has_time(const struct trial *trial)
{
	return trial->now_ns - trial->started_ns < TIME_LIMIT_NS;
}

/* Every read of DRAM goes through here, and so keeps the pace. */
static int64_t measure(struct trial *trial, uint64_t a, uint64_t b)
{
	const struct verify_timer *timer = trial->timer;
	int64_t time;

	timer->wait_until(timer->context, trial->now_ns + VERIFY_PAUSE_NS);
	time = timer->measure(timer->context, a, b);
	trial->now_ns = timer->wait_until(timer->context, 0);
	trial->result->reads += 2 * (uint64_t)VERIFY_ROUNDS;
	return time;
}

/* Refreshes and interrupts only ever add time, so the shorter of two is the truer. */
static int64_t measure_twice(struct trial *trial, uint64_t a, uint64_t b)
{
	int64_t first = measure(trial, a, b);
	int64_t second = measure(trial, a, b);

	return MIN(first, second);
}

/* Channels lie at different distances, so a pair is compared with the slower of its lines. */
static int64_t excess(struct trial *trial, struct pair pair)
{
	int64_t both = measure_twice(trial, pair.a, pair.b);
	int64_t a = measure_twice(trial, pair.a, pair.a);
	int64_t b = measure_twice(trial, pair.b, pair.b);

	return both - MAX(a, b);
}

/*
 * A cheap first look at whether the excess of @pair passes @limit, given the time of its first
 * line @alone. It saves the time for large hosts, since most pairs end after one measurement.
 */
static bool may_exceed(struct trial *trial, struct pair pair, int64_t alone, int64_t limit)
{
	int64_t both = measure(trial, pair.a, pair.b);
	int64_t other;

	if (both - alone <= limit)
		return false;
	other = measure(trial, pair.b, pair.b);
	if (both - other <= limit)
		return false;
	return measure(trial, pair.a, pair.b) - MAX(alone, other) > limit;
}

static int by_value(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static int64_t median_excess(struct trial *trial, struct pair pair)
{
	int64_t values[5];

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		values[i] = excess(trial, pair);
	qsort(values, G_N_ELEMENTS(values), sizeof(*values), by_value);
	return values[G_N_ELEMENTS(values) / 2];
}

/* Nearly all votes must agree, so that noise alone practically never makes a conflict. */
static bool conflicts(struct trial *trial, struct pair pair)
{
	unsigned int against = 0;

	for (unsigned int vote = 0; vote < VOTES && against <= MOST_AGAINST; vote++)
		against += excess(trial, pair) < trial->threshold;
	return against <= MOST_AGAINST;
}

/* Whether the timer still tells the two known pairs apart. */
static bool controls_hold(struct trial *trial)
{
	return conflicts(trial, trial->slow) &&
	       median_excess(trial, trial->fast) < trial->threshold;
}

static uint64_t address_in(const struct map *map, uint32_t row, uint64_t offset)
{
	uint64_t phys = 0;

	map_to_phys(map, row * map_row_bytes(map) + offset, &phys);
	return phys;
}

static uint64_t random_line(struct trial *trial, uint64_t bytes)
{
	return (uint64_t)g_rand_int_range(trial->random, 0, bytes / LINE_BYTES) * LINE_BYTES;
}

static uint64_t line_of_row(struct trial *trial, uint32_t row)
{
	return address_in(trial->map, row, random_line(trial, map_row_bytes(trial->map)));
}

static uint64_t line_of_page(struct trial *trial, uint32_t row, uint64_t page_offset)
{
	return address_in(trial->map, row, page_offset + random_line(trial, FRAME_BYTES));
}

/* Coupled twins are one row to the planner, but two to the controller, and they do conflict. */
static bool are_twins(const struct map *map, struct pair pair)
{
	union map_coords a, b;
	uint64_t dram_a, dram_b;

	if (!map->coupled || !map_decode(map, pair.a, &a) || !map_decode(map, pair.b, &b))
		return false;
	map_to_dram(map, pair.a, &dram_a);
	map_to_dram(map, pair.b, &dram_b);
	return a.row != b.row && map_row_of(map, dram_a) == map_row_of(map, dram_b);
}

/* Looks in @row for a line that conflicts with pair->a, and leaves it in pair->b. */
static bool find_conflict(struct trial *trial, uint32_t row, uint64_t tries, struct pair *pair)
{
	int64_t alone = 0;

	for (uint64_t i = 0; i < tries && has_time(trial); i++) {
		if (i % TRIES_A_BASELINE == 0)
			alone = measure_twice(trial, pair->a, pair->a);
		pair->b = line_of_row(trial, row);
		if (are_twins(trial->map, *pair))
			continue;
		if (may_exceed(trial, *pair, alone, trial->threshold) && conflicts(trial, *pair))
			return true;
	}
	return false;
}

static uint32_t row_at(const struct trial *trial, unsigned int index)
{
	return g_array_index(trial->rows, uint32_t, index % trial->rows->len);
}

/* A line in one of the rows that follow the first. Few of them share a bank with a given line. */
static uint64_t line_nearby(struct trial *trial)
{
	unsigned int index = g_rand_int_range(trial->random, 0, NEAR_ROWS);

	return line_of_row(trial, row_at(trial, index) + 1);
}

/* Returns the usual excess of a pair, and records how widely it scatters. */
static int64_t measure_noise(struct trial *trial, uint64_t anchor)
{
	int64_t values[NOISE_SAMPLES], least = INT64_MAX;

	for (size_t i = 0; i < NOISE_SAMPLES; i++) {
		struct pair pair = { anchor, line_nearby(trial) };

		values[i] = excess(trial, pair);
		/* The excess nearest to zero is surely no conflict, and no fluke. */
		if (ABS(values[i]) < least) {
			least = ABS(values[i]);
			trial->fast = pair;
		}
	}
	qsort(values, NOISE_SAMPLES, sizeof(*values), by_value);
	trial->result->noise = values[NOISE_SAMPLES * 3 / 4] - values[NOISE_SAMPLES / 4];
	return values[NOISE_SAMPLES / 2];
}

/* Returns the least excess of the few slowest pairs, so that one fluke does not set the scale. */
static int64_t measure_conflict(struct trial *trial, uint64_t anchor, int64_t usual)
{
	uint64_t tries = MAX(TRIES_TO_CALIBRATE * trial->banks, LEAST_CALIBRATION_TRIES);
	int64_t slowest[SLOWEST], alone = 0;

	for (size_t i = 0; i < SLOWEST; i++)
		slowest[i] = usual;
	for (uint64_t i = 0; i < tries && has_time(trial); i++) {
		struct pair pair = { anchor, line_nearby(trial) };
		int64_t value;

		if (i % TRIES_A_BASELINE == 0)
			alone = measure_twice(trial, anchor, anchor);
		if (!may_exceed(trial, pair, alone, slowest[0]) ||
		    excess(trial, pair) <= slowest[0])
			continue;
		value = median_excess(trial, pair);
		if (value > slowest[SLOWEST - 1])
			trial->slow = pair;
		slowest[0] = MAX(slowest[0], value);
		qsort(slowest, SLOWEST, sizeof(*slowest), by_value);
	}
	return slowest[0];
}

/* Sets the threshold halfway to a conflict, if conflicts stand out from the noise. */
static bool calibrate(struct trial *trial)
{
	struct verify_result *result = trial->result;
	uint64_t anchor = line_of_row(trial, row_at(trial, 0));
	int64_t alone = measure_twice(trial, anchor, anchor);
	int64_t usual = measure_noise(trial, anchor);

	result->conflict = measure_conflict(trial, anchor, usual) - usual;
	trial->threshold = usual + result->conflict / 2;
	/* A coarse clock shows no scatter, so a conflict must also be a fair part of a read. */
	if (result->conflict <= 4 * result->noise || result->conflict <= alone / 20)
		return false;
	return controls_hold(trial);
}

/* Some controllers close a row after each read. Then lines of one row conflict too. */
static bool page_conflicts_with_itself(struct trial *trial, uint64_t line)
{
	uint64_t page = line & -FRAME_BYTES;

	for (uint64_t other = page; other < page + FRAME_BYTES; other += LINE_BYTES)
		if (other != line && conflicts(trial, (struct pair){ line, other }))
			return true;
	return false;
}

/* Nothing in @row may conflict with its page at @offset. */
static enum outcome test_inside(struct trial *trial, uint32_t row, uint64_t offset)
{
	struct pair pair = { .a = line_of_page(trial, row, offset) };

	if (!find_conflict(trial, row, TRIES_INSIDE * trial->banks, &pair))
		return CONFIRMED;
	if (!controls_hold(trial) || !conflicts(trial, pair))
		return DOUBTFUL;
	if (page_conflicts_with_itself(trial, pair.a))
		return conclude(
			trial, VERIFY_INCONCLUSIVE,
			"lines of the one page at %#" PRIx64
			" conflict, so the controller closes rows at once or spreads a page over several; choose the open page policy in the firmware's setup",
			pair.a & -FRAME_BYTES);
	return conclude(trial, VERIFY_DISAGREES,
			"the map puts %#" PRIx64 " and %#" PRIx64
			" in one row, but they conflict; compare the map with 'zebram map detect'",
			pair.a, pair.b);
}

/* Something in the next row must conflict with the last page of @row. */
static enum outcome test_across(struct trial *trial, uint32_t row)
{
	uint64_t row_bytes = map_row_bytes(trial->map);
	struct pair pair = { .a = line_of_page(trial, row, row_bytes - FRAME_BYTES) };

	/* A burst of noise can hide conflicts, so a search that finds none is made again. */
	for (int search = 0; search < 2; search++) {
		if (find_conflict(trial, row + 1, TRIES_ACROSS / 2 * trial->banks, &pair))
			return CONFIRMED;
		if (!has_time(trial) || !controls_hold(trial))
			return DOUBTFUL;
	}
	return conclude(
		trial, VERIFY_DISAGREES,
		"nothing in the map's row at %#" PRIx64 " conflicts with %#" PRIx64
		" in the row before, so the two are one row; compare the map with 'zebram map detect'",
		address_in(trial->map, row + 1, 0), pair.a);
}

/* The offset in @row at which one of its pieces ends, chosen at random. */
static uint64_t end_of_a_piece(struct trial *trial, uint32_t row)
{
	uint64_t row_bytes = map_row_bytes(trial->map);
	uint64_t offset = random_line(trial, row_bytes), phys;

	offset += map_to_phys(trial->map, row * row_bytes + offset, &phys);
	return MIN(offset, row_bytes);
}

/*
 * A map that is off by as little as a page is wrong at the ends of its rows, so the pages
 * there are the ones to try. A row in several pieces has further ends, which take turns.
 */
static enum outcome test_boundary(struct trial *trial, uint32_t row)
{
	uint64_t end = end_of_a_piece(trial, row);
	uint64_t start = end_of_a_piece(trial, row + 1) % map_row_bytes(trial->map);
	enum outcome outcome = test_inside(trial, row, end - FRAME_BYTES);

	if (outcome == CONFIRMED)
		outcome = test_inside(trial, row + 1, start);
	/* This comes last, because it also shows that conflicts could be seen meanwhile. */
	if (outcome == CONFIRMED)
		outcome = test_across(trial, row);
	return outcome;
}

static void add_share(GHashTable *bytes_by_row, uint32_t row, uint64_t bytes)
{
	void *key = GUINT_TO_POINTER(row);

	bytes += GPOINTER_TO_SIZE(g_hash_table_lookup(bytes_by_row, key));
	g_hash_table_insert(bytes_by_row, key, GSIZE_TO_POINTER(bytes));
}

static void count_bytes(const struct map *map, const struct extent *extent,
			GHashTable *bytes_by_row)
{
	uint64_t row_bytes = map_row_bytes(map), end = extent->start + extent->bytes;

	for (uint64_t at = extent->start; at < end;) {
		uint64_t dram, bytes = map_to_dram(map, at, &dram);

		if (!bytes) {
			at += FRAME_BYTES;
			continue;
		}
		bytes = MIN(bytes, MIN(end - at, row_bytes - dram % row_bytes));
		add_share(bytes_by_row, map_row_of(map, dram), bytes);
		at += bytes;
	}
}

static GArray *list_rows(const struct map *map, const struct extent_list *frames)
{
	g_autoptr(GHashTable) bytes_by_row = g_hash_table_new(NULL, NULL);
	GArray *rows = g_array_new(false, false, sizeof(uint32_t));
	bool last_is_whole = false;

	for (size_t i = 0; i < frames->count; i++)
		count_bytes(map, &frames->at[i], bytes_by_row);
	for (uint32_t row = 0; row < map_rows(map); row++) {
		void *bytes = g_hash_table_lookup(bytes_by_row, GUINT_TO_POINTER(row));
		bool is_whole = GPOINTER_TO_SIZE(bytes) == map_row_bytes(map);
		uint32_t last = row - 1;

		/* The first row of a group shares no bank with the last of the group before. */
		if (is_whole && last_is_whole && row % (UINT32_C(1) << map->group_shift))
			g_array_append_val(rows, last);
		last_is_whole = is_whole;
	}
	return rows;
}

/*
 * Goes through the boundaries in strides of about 0.62 of them all, which spreads any number
 * of tests evenly. They come in neighbouring pairs, since a map with rows of half the true
 * size is wrong only at every other one.
 */
static GArray *choose_boundaries(const struct trial *trial)
{
	unsigned int pairs = (trial->rows->len + 1) / 2;
	unsigned int index = g_rand_int_range(trial->random, 0, pairs);
	GArray *chosen = g_array_new(false, false, sizeof(uint32_t));
	g_autofree bool *taken = g_new0(bool, pairs);

	while (chosen->len < MIN(trial->rows->len, MOST_BOUNDARIES)) {
		while (taken[index])
			index = (index + 1) % pairs;
		taken[index] = true;
		for (unsigned int i = 2 * index; i < MIN(2 * index + 2, trial->rows->len); i++)
			g_array_append_val(chosen, g_array_index(trial->rows, uint32_t, i));
		index = (index + (uint64_t)pairs * 618 / 1000) % pairs;
	}
	return chosen;
}

static void test_boundaries(struct trial *trial)
{
	g_autoptr(GArray) chosen = choose_boundaries(trial);
	struct verify_result *result = trial->result;

	for (unsigned int i = 0; i < chosen->len && has_time(trial); i++) {
		enum outcome outcome = test_boundary(trial, g_array_index(chosen, uint32_t, i));

		if (outcome == CONCLUDED)
			return;
		if (outcome == CONFIRMED)
			result->boundaries++;
		else if (has_time(trial))
			result->doubtful++;
	}
	if (result->boundaries >= LEAST_BOUNDARIES && result->doubtful <= result->boundaries / 8)
		result->verdict = VERIFY_AGREES;
	else
		conclude(
			trial, VERIFY_INCONCLUSIVE,
			"only %u boundaries were confirmed in the time, and noise left %u undecided; try again on an idle host",
			result->boundaries, result->doubtful);
}

/* One burst of noise can spoil a calibration, so there is a second attempt. */
static bool calibrate_twice(struct trial *trial)
{
	for (int attempt = 0; attempt < 2 && has_time(trial); attempt++)
		if (calibrate(trial))
			return true;
	return false;
}

void verify_map(const struct map *map, const struct extent_list *frames,
		const struct verify_timer *timer, uint32_t seed, struct verify_result *result)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GArray) rows = list_rows(map, frames);
	struct trial trial = {
		.map = map,
		.timer = timer,
		.result = result,
		.random = random,
		.rows = rows,
		.banks = MAX(map_row_bytes(map) / LEAST_BANK_ROW, LEAST_BANKS),
	};

	*result = (struct verify_result){ .verdict = VERIFY_INCONCLUSIVE };
	trial.started_ns = trial.now_ns = timer->wait_until(timer->context, 0);
	if (rows->len < LEAST_BOUNDARIES)
		conclude(
			&trial, VERIFY_INCONCLUSIVE,
			"the frames at hand hold only %u pairs of whole neighbouring rows; grow the pool, or stop a VM",
			rows->len);
	else if (!calibrate_twice(&trial))
		conclude(&trial, VERIFY_INCONCLUSIVE,
			 "no conflicts stand out from the noise; try again on an idle host");
	else
		test_boundaries(&trial);
	result->ns = trial.now_ns - trial.started_ns;
}
