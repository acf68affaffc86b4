// SPDX-License-Identifier: GPL-2.0-or-later
/* Guard memory is not trusted: whatever is done to it, a read is right or fails. */
#include "harness.h"

static struct zstore_flip last_flip;
static unsigned int flip_reports;

static void note_flip(void *context, const struct zstore_flip *flip)
{
	last_flip = *flip;
	flip_reports++;
}

static struct zstore *open_reporting(struct zstore_config *config)
{
	*config = make_config(64);
	config->on_flip = note_flip;
	flip_reports = 0;
	return open_store(config);
}

static void flips_are_repaired_reported_and_healed(void **state)
{
	struct zstore_config config;
	struct zstore *store = open_reporting(&config);
	u8 sound[SPAN_BYTES];
	u8 *record;

	write_page(store, 4, 4, 100);
	write_page(store, 5, 5, INCOMPRESSIBLE);
	record = record_of(store, &config, 5);
	memcpy(sound, record, sizeof(sound));
	flip_bit(record, 0);
	flip_bit(record, 8 * SPAN_BYTES - 1);
	expect_page(store, 5, 5, INCOMPRESSIBLE);
	assert_int_equal(flip_reports, 1);
	assert_int_equal(last_flip.slot, 5);
	assert_int_equal(last_flip.bits, 2);
	assert_int_equal(last_flip.offset, record - (u8 *)config.guard);
	assert_false(last_flip.lost);
	assert_memory_equal(record, sound, sizeof(sound));

	flip_bit(record, 1);
	expect_page(store, 5, 5, INCOMPRESSIBLE);
	expect_page(store, 5, 5, INCOMPRESSIBLE);
	assert_int_equal(stats_of(store).repaired, 2);
	assert_int_equal(stats_of(store).repaired_bits, 3);
	assert_int_equal(stats_of(store).lost, 0);
	close_store(store, &config);
}

static struct zstore *shared;

static void read_slot_0(void)
{
	expect_page(shared, 0, 1, 1000);
}

static void read_and_free_slot_0(void)
{
	read_slot_0();
	assert_int_equal(zstore_discard(shared, 0), 0);
}

/* The scrubber's own read uses up the lines, so @overtake runs while it waits to write. */
static u64 repairs_when_overtaken_by(void (*overtake)(void))
{
	struct zstore_config config = make_config(8);
	u32 cursor = 0;
	u64 repairs;

	config.workers = 2;
	config.line_limit = ZSTORE_MIN_LINE_LIMIT;
	shared = open_store(&config);
	write_page(shared, 0, 1, 1000);
	flip_bit(record_of(shared, &config, 0), 0);
	advance_clock(2 * ZSTORE_DEFAULT_WINDOW_NS);

	machine.on_sleep = overtake;
	zstore_scrub(shared, &cursor, 1);
	assert_null(machine.on_sleep);
	repairs = stats_of(shared).repaired;
	close_store(shared, &config);
	return repairs;
}

static void a_flip_that_two_workers_find_counts_once(void **state)
{
	assert_int_equal(repairs_when_overtaken_by(read_slot_0), 1);
	assert_int_equal(repairs_when_overtaken_by(read_and_free_slot_0), 1);
}

static void free_slot_0(void)
{
	assert_int_equal(zstore_discard(shared, 0), 0);
}

static void a_flip_counts_though_its_page_is_freed_meanwhile(void **state)
{
	assert_int_equal(repairs_when_overtaken_by(free_slot_0), 1);
}

static void damage_beyond_repair_loses_one_page_once(void **state)
{
	struct zstore_config config;
	struct zstore *store = open_reporting(&config);

	write_page(store, 0, 1, 1000);
	write_page(store, 1, 2, 1000);
	ruin(store, &config, 0);
	expect_error(store, 0);
	expect_error(store, 0);
	assert_int_equal(flip_reports, 1);
	assert_true(last_flip.lost);
	assert_int_equal(stats_of(store).lost, 1);

	expect_page(store, 1, 2, 1000);
	write_page(store, 0, 3, 1000);
	expect_page(store, 0, 3, 1000);
	close_store(store, &config);
}

/* Puts a sound record, of an older page or of another slot's, in the place of slot 0's. */
static int read_after_substitution(const struct zint_profile *profile, u32 source)
{
	struct zstore_config config = make_config(8);
	struct zstore *store;
	u8 saved[SPAN_BYTES];
	struct page page;
	int err;

	config.profile = profile;
	config.benchmark = true;
	store = open_store(&config);
	write_page(store, source, 1, INCOMPRESSIBLE);
	memcpy(saved, record_of(store, &config, source), sizeof(saved));
	write_page(store, 0, 2, INCOMPRESSIBLE);
	memcpy(record_of(store, &config, 0), saved, sizeof(saved));
	err = zstore_read(store, 0, &page);
	close_store(store, &config);
	return !err && page.words[0] == 1 ? -EILSEQ : err;
}

static void expect_substitution_to_fail(u32 source)
{
	struct zint_profile unchecked = *zint_profile_find("paper");

	assert_int_equal(read_after_substitution(zint_profile_find("default"), source), -EIO);
	assert_int_equal(read_after_substitution(zint_profile_find("paper"), source), -EIO);
	unchecked.check = ZINT_CHECK_NONE;
	assert_int_equal(read_after_substitution(&unchecked, source), -EILSEQ);
}

static void an_old_record_is_refused(void **state)
{
	expect_substitution_to_fail(0);
}

static void the_record_of_another_slot_is_refused(void **state)
{
	expect_substitution_to_fail(1);
}

static void a_read_copies_its_record_out_once(void **state)
{
	struct zstore_config config = make_config(8);
	struct zstore *store = open_store(&config);

	write_page(store, 0, 1, 1000);
	start_watching(&config);
	expect_page(store, 0, 1, 1000);
	assert_int_equal(machine.transfers, 1);
	stop_watching();
	close_store(store, &config);
}

static void the_store_outlives_the_loss_of_all_guard_memory(void **state)
{
	struct zstore_config config = make_config(64);
	struct zstore *store = open_store(&config);
	u32 slots = zstore_slots(store);
	u64 seed = 1;

	for (u32 slot = 0; slot < slots; slot++)
		write_page(store, slot, slot, 16 + slot * 64);
	for (u64 i = 0; i < config.guard_bytes / sizeof(u64); i++)
		((u64 *)config.guard)[i] = next_random(&seed);

	for (u32 slot = 0; slot < slots; slot++) {
		expect_error(store, slot);
		write_page(store, slot, slot, INCOMPRESSIBLE);
	}
	for (u32 slot = 0; slot < slots; slot++)
		expect_page(store, slot, slot, INCOMPRESSIBLE);
	assert_int_equal(stats_of(store).lost, slots);
	close_store(store, &config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flips_are_repaired_reported_and_healed),
		cmocka_unit_test(a_flip_that_two_workers_find_counts_once),
		cmocka_unit_test(a_flip_counts_though_its_page_is_freed_meanwhile),
		cmocka_unit_test(damage_beyond_repair_loses_one_page_once),
		cmocka_unit_test(an_old_record_is_refused),
		cmocka_unit_test(the_record_of_another_slot_is_refused),
		cmocka_unit_test(a_read_copies_its_record_out_once),
		cmocka_unit_test(the_store_outlives_the_loss_of_all_guard_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
