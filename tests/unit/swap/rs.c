// SPDX-License-Identifier: GPL-2.0-or-later
/* The Reed-Solomon codes, at every strength and every length. */
#include <fec.h>

#include "harness.h"
#include "record.h"
#include "rs.h"

static const struct zint_parity *code;
static struct zint_coder *coder;
static u8 buffer[ZINT_PARITY_LEAD + ZINT_RECORD_MAX], sound[ZINT_RECORD_MAX];
static u8 *const record = buffer + ZINT_PARITY_LEAD;
static size_t bytes, lanes, total;
static u64 seed;

static void for_each_code_and_length(void (*test)(void))
{
	static const struct zint_parity *const codes[] = { &zint_rs8, &zint_rs16, &zint_rs32 };

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		code = codes[i];
		assert_int_equal(code->create(&coder, code, &heap_allocator), 0);
		for (bytes = 16; bytes <= ZINT_PAGE_SIZE; bytes += 16) {
			struct page page = make_page(next_random(&seed), INCOMPRESSIBLE);

			lanes = DIV_ROUND_UP(bytes, ZINT_RS_DATA_ROWS);
			total = bytes + zint_parity_size(code, bytes);
			memcpy(record, &page, sizeof(page));
			code->encode(coder, record, bytes);
			memcpy(sound, record, total);
			test();
		}
		code->destroy(coder, &heap_allocator);
	}
}

/* The place in a word of libfec's whose byte counts with the powers of @point. */
static unsigned int place_of(unsigned int point)
{
	unsigned int place = ZINT_RS_WORD_SIZE - 1;

	for (unsigned int power = 1; power != point; place--)
		power = power << 1 ^ (power & 0x80 ? ZINT_RS_FIELD : 0);
	return place;
}

static void compare_with_libfec(void)
{
	unsigned int roots = code->block_parity, rows = ZINT_RS_DATA_ROWS + roots;
	const u8 *first = record + total - rows * lanes;
	u8 places[ZINT_RS_WORD_SIZE];

	for (unsigned int row = 0; row < rows; row++)
		places[row] = place_of(roots + row);

	for (size_t lane = 0; lane < lanes; lane++) {
		u8 word[ZINT_RS_WORD_SIZE] = { 0 }, parity[ZINT_RS_MAX_ROOTS];

		for (unsigned int row = 0; row < rows; row++)
			word[places[row]] = first[row * lanes + lane];
		encode_rs_char(coder->decoder, word, parity);
		assert_memory_equal(parity, word + ZINT_RS_WORD_SIZE - roots, roots);
	}
}

static void each_lane_is_a_code_word_of_the_library(void **state)
{
	for_each_code_and_length(compare_with_libfec);
}

static zint_rs_encoder *rival;

static void compare_with_words(void)
{
	zint_rs_encoder *const encoders[] = { NULL, rival };

	for (size_t i = 0; i < ARRAY_SIZE(encoders); i++) {
		coder->vector_encoder = encoders[i];
		memset(record + bytes, 0, total - bytes);
		code->encode(coder, record, bytes);
		assert_memory_equal(record, sound, total);
	}
}

static void try_encoder(zint_rs_encoder *encoder, bool usable)
{
	if (!usable)
		skip();
	rival = encoder;
	for_each_code_and_length(compare_with_words);
}

static void ssse3_gives_the_same_parity(void **state)
{
	try_encoder(zint_rs_encode_ssse3, plat_has_ssse3());
}

static void avx2_gives_the_same_parity(void **state)
{
	try_encoder(zint_rs_encode_avx2, plat_has_avx2());
}

static void gfni_gives_the_same_parity(void **state)
{
	try_encoder(zint_rs_encode_gfni, plat_has_gfni());
}

/* Changes @count bytes of a lane among the first @reach of the record. Returns how many bits. */
static unsigned int spoil_lane(size_t lane, unsigned int count, size_t reach)
{
	unsigned int bits = 0;

	while (count) {
		size_t at = random_below(&seed, reach);
		u8 error = 1 + random_below(&seed, 255);

		if (at % lanes == lane && record[at] == sound[at]) {
			record[at] ^= error;
			bits += hweight32(error);
			count--;
		}
	}
	return bits;
}

static void repair_at_the_limit(void)
{
	unsigned int bits = 0;

	for (size_t lane = 0; lane < lanes; lane++)
		bits += spoil_lane(lane, code->block_parity / 2, total);
	assert_int_equal(code->repair(coder, record, bytes), bits);
	assert_memory_equal(record, sound, bytes);
}

static void half_as_many_bytes_as_roots_are_repaired_in_every_lane(void **state)
{
	for_each_code_and_length(repair_at_the_limit);
}

static void repair_past_the_limit(void)
{
	if (bytes <= code->block_parity / 2)
		return;
	spoil_lane(0, code->block_parity / 2 + 1, bytes);
	code->repair(coder, record, bytes);
	assert_true(memcmp(record, sound, bytes) != 0);

	/* A wrong repair must not reach the zeros, or it would spoil the parity of later records. */
	for (size_t i = 0; i < ZINT_PARITY_LEAD; i++)
		assert_int_equal(buffer[i], 0);
}

static void one_more_is_not(void **state)
{
	for_each_code_and_length(repair_past_the_limit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_lane_is_a_code_word_of_the_library),
		cmocka_unit_test(ssse3_gives_the_same_parity),
		cmocka_unit_test(avx2_gives_the_same_parity),
		cmocka_unit_test(gfni_gives_the_same_parity),
		cmocka_unit_test(half_as_many_bytes_as_roots_are_repaired_in_every_lane),
		cmocka_unit_test(one_more_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
