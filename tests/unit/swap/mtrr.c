// SPDX-License-Identifier: GPL-2.0-or-later
/* Which of the firmware's MTRRs zebram-swap drops, and above all which it keeps. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mtrr.h"

#define GIB (UINT64_C(1) << 30)

static void the_window_around_the_bar_is_dropped(void **state)
{
	const char *line = "reg09: base=0x800000000 (32768MB), size=32768MB, count=1: uncachable";

	assert_int_equal(mtrr_in_the_way(line, 32 * GIB - 1), -1);
	assert_int_equal(mtrr_in_the_way(line, 32 * GIB), 9);
	assert_int_equal(mtrr_in_the_way(line, 64 * GIB - 1), 9);
	assert_int_equal(mtrr_in_the_way(line, 64 * GIB), -1);
}

static void the_low_pci_hole_is_kept(void **state)
{
	const char *line = "reg00: base=0x0c0000000 ( 3072MB), size= 1024MB, count=1: uncachable";

	assert_int_equal(mtrr_in_the_way(line, 3 * GIB), -1);
}

static void other_registers_are_kept(void **state)
{
	static const char *const lines[] = {
		"reg02: base=0x800000000 (32768MB), size=32768MB, count=1: write-back",
		"reg02: base=0x800000000 (32768MB), size=32768MB, count=1: write-combining",
		/* Somebody besides the firmware has asked for it. */
		"reg02: base=0x800000000 (32768MB), size=32768MB, count=2: uncachable",
		"reg02: base=0x800000000 (32768MB), size=  512KB, count=1: uncachable",
		"",
	};

	for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++)
		assert_int_equal(mtrr_in_the_way(lines[i], 32 * GIB), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_window_around_the_bar_is_dropped),
		cmocka_unit_test(the_low_pci_hole_is_kept),
		cmocka_unit_test(other_registers_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
