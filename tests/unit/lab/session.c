// SPDX-License-Identifier: GPL-2.0-or-later
/* All of the plugin that needs no QEMU: commands, RAM, and the reading of instructions. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "model/greeting.h"
#include "model/session.h"
#include "model/x86.h"

#define ROW_BYTES 8192
#define FILE_BYTES (16 * ROW_BYTES)
#define HIGH (UINT64_C(1) << 32)

static struct session session;

static const char *ask(const char *command)
{
	static char text[4096];
	FILE *reply = fmemopen(text, sizeof(text), "w");
	char *line = strdup(command);

	session_command(&session, line, reply);
	fclose(reply);
	free(line);
	return text;
}

static void tell(const char *command)
{
	assert_string_equal(ask(command), "ok\n");
}

/* One bank, with one RAM file at 0 and one at 4 GiB. */
static int set_up(void **state)
{
	session = (struct session){ 0 };
	for (int i = 0; i < 2; i++) {
		int fd = memfd_create("ram", 0);
		char command[64];

		assert_int_equal(ftruncate(fd, FILE_BYTES), 0);
		snprintf(command, sizeof(command), "ram %d /proc/self/fd/%d", FILE_BYTES, fd);
		tell(command);
		close(fd);
	}
	tell("map zebram-map 1\tboard flat\tcolumn 3-12\trow 13-32\t");
	tell("set threshold 10");
	tell("set window_ns 1000000000000");
	tell("set access_ns 50");
	tell("set open_accesses 4");
	tell("set weak_cells 1");
	tell("weights 65536 0 0 0 0 0 0 0");
	tell("cluster 2 8 1 17 0");
	tell("start");
	return 0;
}

static int tear_down(void **state)
{
	session_close(&session);
	return 0;
}

/* Hammers both sides of the second row from @base, and counts the bits set in that row. */
static int bits_after_hammering(uint64_t base)
{
	int bits = 0;

	for (uint64_t i = 0; i < 10; i++)
		session_flushed_access(&session, 0, 0, base + i % 2 * 2 * ROW_BYTES);
	for (int i = 0; i < ROW_BYTES; i++)
		bits += __builtin_popcount(*ram_byte(&session.ram, base + ROW_BYTES + i));
	return bits;
}

static void only_a_charged_cell_flips(void **state)
{
	assert_int_equal(bits_after_hammering(HIGH), 1);
	assert_string_equal(strchr(ask("flips"), ' '), " 0 1 1\nok\n");
	assert_string_equal(ask("counts"), "10 10 10 500\nok\n");

	tell("next-window");
	assert_int_equal(bits_after_hammering(HIGH), 1);
	tell("flips");
}

static void a_spared_page_is_counted_but_not_changed(void **state)
{
	tell("spare 1 0 18446744073709551615");
	assert_int_equal(bits_after_hammering(0), 0);
	assert_string_equal(strchr(ask("flips"), ' '), " 0 1 0\nok\n");
}

static void plain_accesses_count_only_in_watched_pages(void **state)
{
	tell("watch 4096 4096");
	for (uint64_t phys = 0; phys < FILE_BYTES; phys += 64)
		session_plain_access(&session, 0, phys);
	tell("unwatch");
	session_plain_access(&session, 0, 4096);
	assert_int_equal(dram_counts(session.dram).activations, 64);
}

static void traced_accesses_disturb_nothing(void **state)
{
	tell("trace 1");
	session_flushed_access(&session, 0, 7, 24576);
	session_flushed_access(&session, 0, 8, FILE_BYTES);
	assert_string_equal(ask("trace 0"), "7 24576 0 3\nok\n");
	assert_string_equal(ask("address 0 3"), "24576\nok\n");
	tell("address 0 16");
	assert_int_equal(dram_counts(session.dram).accesses, 0);
}

#define PRESENT 1
#define LARGE 0x80

static void set_entry(uint64_t address, uint64_t value)
{
	memcpy(ram_byte(&session.ram, address), &value, sizeof(value));
}

/* Tables in rows 1, 3, 5 and 7 map guest address 0x203000, which a program has at 0x9000. */
static void build_tables(void)
{
	set_entry(1 * ROW_BYTES, 3 * ROW_BYTES | PRESENT);
	set_entry(3 * ROW_BYTES, 5 * ROW_BYTES | PRESENT);
	set_entry(5 * ROW_BYTES + 1 * 8, 7 * ROW_BYTES | PRESENT);
	set_entry(7 * ROW_BYTES + 3 * 8, HIGH | PRESENT);
	assert_string_equal(ask("walk 8192 32768 2105344 8192"), "0\nok\n");
}

static void a_walk_reaches_each_level_and_not_the_data(void **state)
{
	build_tables();
	tell("trace 1");
	session_flushed_access(&session, 0, 0x9010, HIGH + 0x10);
	assert_string_equal(ask("trace 0"), "36880 8192 0 1\n36880 24576 0 3\n"
					    "36880 40968 0 5\n36880 57368 0 7\nok\n");
	session_flushed_access(&session, 0, 0x9010, HIGH + 0x10);
	assert_int_equal(dram_counts(session.dram).activations, 4);

	/* Just past the window, an access is an ordinary one. */
	session_flushed_access(&session, 0, 0xa000, HIGH);
	assert_int_equal(dram_counts(session.dram).activations, 5);
	assert_string_equal(ask("walk 0 0 0 0"), "0\nok\n");
}

static void a_large_page_ends_the_walk_early(void **state)
{
	build_tables();
	set_entry(5 * ROW_BYTES + 1 * 8, HIGH | LARGE | PRESENT);
	session_flushed_access(&session, 0, 0x9000, HIGH + 0x3000);
	assert_int_equal(dram_counts(session.dram).activations, 3);
}

static void a_walk_that_the_cpu_did_not_make_is_reported(void **state)
{
	build_tables();
	session_flushed_access(&session, 0, 0x9000, HIGH + 0x1000);
	session_flushed_access(&session, 0, 0x8000, HIGH);
	set_entry(3 * ROW_BYTES, 2 * HIGH | PRESENT);
	session_flushed_access(&session, 0, 0x9000, HIGH);
	assert_int_equal(dram_counts(session.dram).activations, 0);
	assert_string_equal(ask("walk 0 0 0 0"), "3\nok\n");
}

static void the_greeting_is_answered(void **state)
{
	uint64_t *word = (uint64_t *)ram_byte(&session.ram, GREETING_OFFSET);

	session_flushed_access(&session, 0, 0, GREETING_OFFSET);
	assert_int_equal(*word, 0);
	*word = GREETING_ASK;
	session_flushed_access(&session, 0, 0, GREETING_OFFSET);
	assert_int_equal(*word, GREETING_ANSWER);
}

static void bad_commands_are_refused(void **state)
{
	static const char *const commands[] = {
		"",	     "dance",	 "set",		  "set seed",	       "set seed -1",
		"set age 1", "view",	 "view askew",	  "ram 0 /nowhere",    "weights 1",
		"cluster 0", "watch 1x", "cluster 2 8 1", "cluster 1 32768 1", "counts",
		"map",	     "map ?",	 "start",
	};

	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++)
		assert_memory_equal(ask(commands[i]), "error ", 6);
}

#define DECODE(bytes) x86_decode((const uint8_t *)(bytes), sizeof(bytes) - 1)

static void a_flush_pairs_with_a_move_of_its_operand(void **state)
{
	struct x86_instruction flush = DECODE("\x0f\xae\x3a");		     /* clflush (%rdx) */
	struct x86_instruction load = DECODE("\x48\x8b\x02");		     /* mov (%rdx),%rax */
	struct x86_instruction opt = DECODE("\x66\x41\x0f\xae\x7c\x24\x08"); /* 8(%r12) */

	assert_int_equal(flush.kind, X86_FLUSH);
	assert_int_equal(opt.kind, X86_FLUSH);
	assert_int_equal(load.kind, X86_MOVE);
	assert_int_equal(load.operand, flush.operand);
	assert_int_equal(DECODE("\x45\x0f\xb6\x4c\x24\x08").operand, opt.operand);
	assert_int_not_equal(DECODE("\x45\x0f\xb6\x4c\x24\x10").operand, opt.operand);
	assert_int_not_equal(DECODE("\x49\x8b\x02").operand, flush.operand); /* (%r10) */
	assert_int_equal(DECODE("\x0f\xae\xf8").kind, X86_OTHER);	     /* sfence */
	assert_int_equal(DECODE("\x0f\xae\x02").kind, X86_OTHER);	     /* fxsave */
}

#define SESSION_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SESSION_TEST(only_a_charged_cell_flips),
		SESSION_TEST(a_spared_page_is_counted_but_not_changed),
		SESSION_TEST(plain_accesses_count_only_in_watched_pages),
		SESSION_TEST(traced_accesses_disturb_nothing),
		SESSION_TEST(a_walk_reaches_each_level_and_not_the_data),
		SESSION_TEST(a_large_page_ends_the_walk_early),
		SESSION_TEST(a_walk_that_the_cpu_did_not_make_is_reported),
		SESSION_TEST(the_greeting_is_answered),
		SESSION_TEST(bad_commands_are_refused),
		cmocka_unit_test(a_flush_pairs_with_a_move_of_its_operand),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
