// SPDX-License-Identifier: GPL-2.0-or-later
/* Every flip of one bit in a dump. Further dumps can be named as arguments. */
#include "../../fuzz/registers.h"
#include "helpers.h"

#define MOST_PIECES_TO_FINISH 3000

static void load_dump(struct dump *dump, const char *path)
{
	FILE *file = fopen(path, "r");
	struct remap_error error;
	char *text = NULL;
	size_t room = 0;

	assert_non_null(file);
	assert_true(getdelim(&text, &room, 0, file) > 0);
	fclose(file);
	if (dump_read(dump, text, &error))
		fail_msg("%s: %s", path, error.text);
	free(text);
}

static void damage_each_register(const char *path)
{
	unsigned int tried = 0, decoded = 0;
	struct dump dump = { 0 };

	load_dump(&dump, path);
	assert_true(try_dump(&dump, UINT64_MAX));
	for (struct dump_register *entry = dump.registers; entry < dump.registers + dump.count;
	     entry++) {
		const uint64_t value = entry->value;
		int bits = entry->space == DUMP_MSR ? 64 : 32;

		for (int bit = 0; bit < bits + 2; bit++, tried++) {
			if (bit < bits)
				entry->value = value ^ BIT(bit);
			else
				entry->value = bit == bits ? 0 : UINT64_MAX >> (64 - bits);
			/* Most flips change nothing, so only the whole register's damage is followed further. */
			decoded += try_dump(&dump, bit < bits ? 0 : MOST_PIECES_TO_FINISH);
		}
		entry->value = value;
	}
	print_message("# %s: %u of %u damaged dumps decode\n", path, decoded, tried);
	assert_in_range(decoded, 1, tried - 1);
	dump_free(&dump);
}

static void a_damaged_dump_is_refused_or_decodes(void **state)
{
	for (const char **path = *state; *path; path++)
		damage_each_register(*path);
}

int main(int argc, char **argv)
{
	const char *seeds[] = { SEEDS "/zen3.json", SEEDS "/zen4.json", SEEDS "/xeon.json", NULL };
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(a_damaged_dump_is_refused_or_decodes,
					  argc > 1 ? (void *)(argv + 1) : (void *)seeds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
