// SPDX-License-Identifier: GPL-2.0-or-later
/* Which mappings pass for a guest's RAM. This process stands in for QEMU. */
#include <linux/aio_abi.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

#include "core/process.h"

static struct mapping *mapping_at(GPtrArray *mappings, uint64_t start)
{
	for (unsigned int i = 0; i < mappings->len; i++) {
		struct mapping *mapping = mappings->pdata[i];

		if (mapping->start == start)
			return mapping;
	}
	return NULL;
}

/* Marks the mapping as QEMU marks a RAM block. */
static bool passes_for_ram(uint64_t start)
{
	g_autoptr(GPtrArray) before = process_mappings(getpid(), false, NULL);
	g_autoptr(GPtrArray) after = NULL;

	assert_non_null(mapping_at(before, start));
	assert_int_equal(
		syscall(SYS_madvise, start, mapping_at(before, start)->bytes, MADV_DONTFORK), 0);
	after = process_mappings(getpid(), true, NULL);
	assert_true(mapping_at(after, start)->ram_block);
	return mapping_is_guests_dram(mapping_at(after, start));
}

static void shared_memory_does(void **state)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	assert_true(passes_for_ram((uintptr_t)page));
}

/* Recent kernels mark the ring themselves. A context is named by the ring's address. */
static void the_ring_of_native_aio_does_not(void **state)
{
	aio_context_t ring = 0;

	assert_int_equal(syscall(SYS_io_setup, 1, &ring), 0);
	assert_false(passes_for_ram(ring));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shared_memory_does),
		cmocka_unit_test(the_ring_of_native_aio_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
