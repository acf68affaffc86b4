// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "parity.h"
#include "record.h"

static const u8 key[ZINT_KEY_SIZE] = "two halves that are not the same";

static const struct zint_profile parity_only = { .parity = &zint_secded, .parity_first = true };
static const struct zint_profile check_only = { .check = ZINT_CHECK_SHA256 };

/* A page, its seal, and a copy of its record. */
struct sample {
	struct zint_codec *codec;
	struct page page;
	struct zint_seal seal;
	u8 record[ZINT_RECORD_MAX];
	size_t bytes;
};

static struct sample sample;

static void use_profile(const struct zint_profile *profile)
{
	zint_codec_destroy(sample.codec);
	sample.codec = NULL;
	assert_int_equal(zint_codec_create(&sample.codec, profile, key, &heap_allocator), 0);
}

static void encode(u64 seed, size_t noise)
{
	sample.page = make_page(seed, noise);
	sample.seal.counter++;
	assert_int_equal(zint_encode(sample.codec, &sample.page, &sample.seal), 0);
	sample.bytes = zint_record_size(sample.codec->profile, sample.seal.length);
	memcpy(sample.record, sample.codec->record, sample.bytes);
}

/* Returns as zint_decode() does, but -EILSEQ if it passed wrong bytes. */
static int decode(void)
{
	struct page page;
	int result = zint_decode(sample.codec, &sample.seal, &page);

	return result >= 0 && memcmp(&page, &sample.page, sizeof(page)) != 0 ? -EILSEQ : result;
}

static void for_each_safe_profile(void (*test)(void))
{
	for (unsigned int i = 0; zint_profile_at(i); i++) {
		use_profile(zint_profile_at(i));
		if (zint_profile_is_safe(zint_profile_at(i)))
			test();
	}
}

static void round_trip_all_sizes(void)
{
	for (size_t noise = 16; noise <= INCOMPRESSIBLE; noise += 8) {
		encode(noise, noise);
		if (sample.codec->profile->compression != ZINT_COMPRESSION_NONE)
			assert_in_range(sample.seal.length, noise / 2, noise + 100);
		assert_int_equal(decode(), 0);
	}
	assert_int_equal(sample.seal.length, ZINT_PAGE_SIZE);
}

static void pages_of_every_size_come_back(void **state)
{
	for_each_safe_profile(round_trip_all_sizes);
	use_profile(zint_profile_find("bare"));
	round_trip_all_sizes();
}

static void flip_each_bit(void)
{
	encode(1, 300);
	for (size_t bit = 0; bit < sample.bytes * 8; bit++) {
		flip_bit(sample.codec->record, bit);
		assert_int_equal(zint_verify(sample.codec, &sample.seal), 1);
		assert_true(!memcmp(sample.codec->record, sample.record, sample.bytes));
	}
}

static void every_single_flip_is_repaired(void **state)
{
	for_each_safe_profile(flip_each_bit);

	use_profile(&check_only);
	encode(1, 1000);
	flip_bit(sample.codec->record, 0);
	assert_int_equal(decode(), -EBADMSG);
}

static void secded_repairs_a_flip_in_every_word(void **state)
{
	use_profile(zint_profile_find("paper"));
	encode(2, INCOMPRESSIBLE);
	for (size_t word = 0; word < ZINT_PAGE_SIZE / 8; word++)
		flip_bit(sample.codec->record, word * 64 + word % 64);
	assert_int_equal(decode(), ZINT_PAGE_SIZE / 8);
}

static void two_flips_in_a_word_are_an_error(void **state)
{
	use_profile(zint_profile_find("paper"));
	encode(3, 100);
	for (size_t first = 0; first < 64; first++) {
		for (size_t second = 0; second < first; second++) {
			memcpy(sample.codec->record, sample.record, sample.bytes);
			flip_bit(sample.codec->record, first);
			flip_bit(sample.codec->record, second);
			assert_int_equal(decode(), -EBADMSG);
		}
	}
}

static void two_flips_in_a_check_byte_lose_nothing(void **state)
{
	use_profile(zint_profile_find("paper"));
	encode(4, INCOMPRESSIBLE);
	sample.codec->record[ZINT_PAGE_SIZE] ^= 0x81;
	assert_int_equal(decode(), 2);
	assert_true(!memcmp(sample.codec->record, sample.record, sample.bytes));
}

/* Bursts of up to six flips in 16 bytes. Returns how many of the reads ended with @result. */
static unsigned int count_after_bursts(int result)
{
	unsigned int count = 0;
	u64 seed = 5;

	for (unsigned int i = 0; i < 3000; i++) {
		size_t start;

		encode(i, 16 + random_below(&seed, 4081));
		start = random_below(&seed, sample.bytes - 15) * 8UL;
		for (u32 flips = 1 + random_below(&seed, 6); flips; flips--)
			flip_bit(sample.codec->record, start + random_below(&seed, 128));
		count += decode() == result;
	}
	return count;
}

static void bursts_that_fool_secded_never_pass_the_check(void **state)
{
	use_profile(zint_profile_find("paper"));
	assert_int_equal(count_after_bursts(-EILSEQ), 0);
	assert_in_range(count_after_bursts(-EBADMSG), 1000, 2500);

	use_profile(&parity_only);
	assert_true(count_after_bursts(-EILSEQ) > 0);
}

static void a_gcm_record_is_bound_to_its_slot_and_counter(void **state)
{
	use_profile(zint_profile_find("default"));
	encode(6, INCOMPRESSIBLE);
	assert_memory_not_equal(sample.record, &sample.page, 16);

	sample.seal.slot++;
	assert_int_equal(decode(), -EBADMSG);
	sample.seal.slot--;
	sample.seal.counter++;
	assert_int_equal(decode(), -EBADMSG);
	sample.seal.counter--;
	assert_int_equal(decode(), 0);
}

/* Seals records at one level and opens them at another. At the plain level OpenSSL does the work. */
static void exchange_records(enum plat_cpu_level writer, enum plat_cpu_level reader)
{
	static const struct zint_profile sealed = {
		.compression = ZINT_COMPRESSION_LZ4,
		.cipher = ZINT_CIPHER_AES_GCM,
		.check = ZINT_CHECK_GCM_TAG,
	};
	struct zint_codec *other;
	struct page page;

	plat_mask_cpu(writer);
	use_profile(&sealed);
	plat_mask_cpu(reader);
	assert_int_equal(zint_codec_create(&other, &sealed, key, &heap_allocator), 0);
	plat_mask_cpu(PLAT_CPU_NATIVE);

	for (size_t noise = 16; noise <= INCOMPRESSIBLE; noise += 16) {
		encode(noise, noise);
		memcpy(other->record, sample.record, sample.bytes);
		assert_int_equal(zint_decode(other, &sample.seal, &page), 0);
		assert_memory_equal(&page, &sample.page, sizeof(page));

		flip_bit(sample.seal.tag, noise / 16 % (8UL * ZINT_TAG_SIZE));
		assert_int_equal(zint_decode(other, &sample.seal, &page), -EBADMSG);
	}
	zint_codec_destroy(other);
}

static void gcm_agrees_with_openssl_on_every_cpu(void **state)
{
	for (enum plat_cpu_level level = PLAT_CPU_SSSE3; level <= PLAT_CPU_NATIVE; level++) {
		exchange_records(level, PLAT_CPU_PLAIN);
		exchange_records(PLAT_CPU_PLAIN, level);
	}
}

/* Whether a copy of this process, key and counters included, makes the very same record. */
static bool a_clone_repeats_the_nonce(const char *profile)
{
	u8 theirs[16];
	int ends[2];
	pid_t clone;

	use_profile(zint_profile_find(profile));
	assert_int_equal(pipe(ends), 0);
	clone = fork();
	encode(9, INCOMPRESSIBLE);
	if (!clone)
		_exit(write(ends[1], sample.record, sizeof(theirs)) < 0);

	close(ends[1]);
	assert_int_equal(read(ends[0], theirs, sizeof(theirs)), sizeof(theirs));
	close(ends[0]);
	waitpid(clone, NULL, 0);
	return !memcmp(theirs, sample.record, sizeof(theirs));
}

/* XTS takes its tweak from the counter alone, where a repeat gives no key stream away. */
static void clones_never_share_a_gcm_nonce(void **state)
{
	assert_false(a_clone_repeats_the_nonce("default"));
	assert_true(a_clone_repeats_the_nonce("xts"));
}

static void a_record_carries_nothing_of_the_page_before(void **state)
{
	u8 first[ZINT_RECORD_MAX];

	use_profile(zint_profile_find("paper"));
	encode(7, 104);
	assert_int_not_equal(sample.seal.length % 16, 0);
	memcpy(first, sample.record, sample.bytes);
	encode(8, INCOMPRESSIBLE);
	encode(7, 104);
	assert_memory_equal(sample.record, first, sample.bytes);
}

static void a_tag_without_its_cipher_is_refused(void **state)
{
	const struct zint_profile profile = { .check = ZINT_CHECK_GCM_TAG };
	struct zint_codec *codec;

	assert_int_equal(zint_codec_create(&codec, &profile, key, &heap_allocator), -EINVAL);
	assert_null(zint_profile_find("no such profile"));
	assert_true(zint_profile_is_safe(zint_profile_at(0)));
}

static int release_sample(void **state)
{
	zint_codec_destroy(sample.codec);
	return heap.bytes ? -1 : 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_of_every_size_come_back),
		cmocka_unit_test(every_single_flip_is_repaired),
		cmocka_unit_test(secded_repairs_a_flip_in_every_word),
		cmocka_unit_test(two_flips_in_a_word_are_an_error),
		cmocka_unit_test(two_flips_in_a_check_byte_lose_nothing),
		cmocka_unit_test(bursts_that_fool_secded_never_pass_the_check),
		cmocka_unit_test(a_gcm_record_is_bound_to_its_slot_and_counter),
		cmocka_unit_test(gcm_agrees_with_openssl_on_every_cpu),
		cmocka_unit_test(clones_never_share_a_gcm_nonce),
		cmocka_unit_test(a_record_carries_nothing_of_the_page_before),
		cmocka_unit_test(a_tag_without_its_cipher_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, release_sample);
}
