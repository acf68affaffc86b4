// SPDX-License-Identifier: GPL-2.0-or-later
/* Seeded corruptions of every kind, made in guard memory and read through the store. */
#include "../rounds.h"
#include "harness.h"
#include "record.h"

#define SLOTS 64

/* Pages of one size have records of one size, so that one can pass for another. */
struct victim {
	struct page page;
	size_t noise;
	u8 older[ZINT_RECORD_MAX];
};

struct tally {
	unsigned int right, refused, wrong;
};

static struct zstore_config config;
static struct zstore *store;
static struct victim victims[SLOTS];
static u64 seed;

static void flip_bits(u8 *record, size_t bytes, u32 slot)
{
	for (u32 flips = 1 + random_below(&seed, 4); flips; flips--)
		flip_bit(record, random_below(&seed, bytes * 8));
}

static void scramble(u8 *from, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		from[i] = next_random(&seed);
}

/* Some are just within what the parity corrects, and some just past it. */
static void write_a_burst(u8 *record, size_t bytes, u32 slot)
{
	size_t length = 1 + random_below(&seed, bytes / 8);

	scramble(record + random_below(&seed, bytes - length + 1), length);
}

/* A flip in the data as well makes the reader rely on that parity. */
static void spoil_the_parity(u8 *record, size_t bytes, u32 slot)
{
	size_t length = 1 + random_below(&seed, bytes / 9);

	scramble(record + bytes - length, length);
	record[0] ^= random_below(&seed, 2);
}

static void swap_in_another_record(u8 *record, size_t bytes, u32 slot)
{
	u32 other = slot ^ 1;

	memmove(record, record_of(store, &config, other), min(bytes, record_size(store, other)));
}

static void play_back_an_old_record(u8 *record, size_t bytes, u32 slot)
{
	memcpy(record, victims[slot].older, bytes);
}

static void (*const corruptions[])(u8 *record, size_t bytes, u32 slot) = {
	flip_bits, write_a_burst, spoil_the_parity, swap_in_another_record, play_back_an_old_record,
};

static void renew(u32 slot)
{
	struct victim *victim = &victims[slot];

	if (has_record(store, slot))
		memcpy(victim->older, record_of(store, &config, slot), record_size(store, slot));
	victim->page = make_page(next_random(&seed), victim->noise);
	assert_int_equal(zstore_write(store, slot, &victim->page), 0);
}

static void corrupt_and_read(u32 slot, size_t kind, struct tally *tally)
{
	size_t bytes = record_size(store, slot);
	u8 sound[ZINT_RECORD_MAX];
	struct page page;

	memcpy(sound, record_of(store, &config, slot), bytes);
	corruptions[kind](record_of(store, &config, slot), bytes, slot);
	if (zstore_read(store, slot, &page))
		tally->refused++;
	else if (memcmp(&page, &victims[slot].page, sizeof(page)) != 0)
		tally->wrong++;
	else
		tally->right++;
	memcpy(record_of(store, &config, slot), sound, bytes);
}

/* Most pages are small, because decoding takes time for each code word. */
static struct tally run(const char *profile, unsigned int count)
{
	struct tally tally = { 0 };

	seed = 1;
	config = make_config(4 * SLOTS);
	config.profile = zint_profile_find(profile);
	config.benchmark = true;
	store = open_store(&config);
	for (u32 slot = 0; slot < SLOTS; slot++) {
		victims[slot].noise = slot < 2 ? INCOMPRESSIBLE : slot < 4 ? 1500 : slot / 2 * 8;
		renew(slot);
		renew(slot);
	}
	for (unsigned int i = 0; i < count; i++) {
		u32 slot = random_below(&seed, SLOTS);

		if (!random_below(&seed, 16))
			renew(slot);
		corrupt_and_read(slot, i % ARRAY_SIZE(corruptions), &tally);
	}
	close_store(store, &config);
	return tally;
}

static void expect_no_wrong_bytes(const char *profile, unsigned int count)
{
	struct tally tally = run(profile, count);

	assert_int_equal(tally.wrong, 0);
	assert_true(tally.right > count / 10);
	assert_true(tally.refused >= count / 5 * 2);
}

static void corruptions_never_give_wrong_bytes(void **state)
{
	expect_no_wrong_bytes("default", rounds_of(30000, 1000000));
}

static void no_other_profile_for_swap_gives_any(void **state)
{
	for (unsigned int i = 1; zint_profile_at(i); i++)
		if (zint_profile_is_safe(zint_profile_at(i)))
			expect_no_wrong_bytes(zint_profile_at(i)->name, rounds_of(2000, 5000));
}

static void the_profiles_without_a_check_do(void **state)
{
	for (unsigned int i = 0; zint_profile_at(i); i++)
		if (!zint_profile_is_safe(zint_profile_at(i)))
			assert_true(run(zint_profile_at(i)->name, 5000).wrong > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(corruptions_never_give_wrong_bytes),
		cmocka_unit_test(no_other_profile_for_swap_gives_any),
		cmocka_unit_test(the_profiles_without_a_check_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
