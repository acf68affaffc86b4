// SPDX-License-Identifier: GPL-2.0-or-later
/* What the pool promises, and what it gives back, while VMs start and stop at random. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "fleet.h"
#include "map/load.h"
#include "pool/reserve.h"
#include "pool/shrink.h"

#define STEPS 1000

static struct fleet small_fleet(uint32_t seed)
{
	return fleet_new(6 * MIB, 2048, "mirror-ddr4+invert", seed);
}

static struct vm_shape any_shape(struct fleet *fleet)
{
	struct vm_shape shape = capacity_default_shape(LAYOUT_FENCED);

	if (fleet_pick(fleet, 2))
		shape.policy = LAYOUT_ZEBRA;
	shape.ram_bytes = 512 * MIB * (1 + fleet_pick(fleet, 6));
	shape.guard_rows = 1 + fleet_pick(fleet, 4) / 3;
	if (!fleet_pick(fleet, 4))
		shape.node = (int)fleet_pick(fleet, 2);
	return shape;
}

/* Starts a VM or stops one. Starts are the likelier, so the pool is often nearly full. */
static void step(struct fleet *fleet)
{
	struct vm_shape shape = any_shape(fleet);
	bool wants_stop = fleet_pick(fleet, 5) < 2;

	if (!wants_stop && fleet_start(fleet, &shape))
		return;
	if (fleet->snapshot->domains->len)
		fleet_stop_any(fleet);
}

static unsigned int how_many_start(struct fleet *fleet, const struct vm_shape *shape)
{
	unsigned int started = 0;

	fleet->unchecked = true;
	while (fleet_start(fleet, shape))
		started++;
	fleet->unchecked = false;
	for (unsigned int i = 0; i < started; i++)
		fleet_stop_newest(fleet);
	return started;
}

/* The control, which is what a scheduler would work out from the free memory. */
static uint64_t by_division(struct fleet *fleet, const struct vm_shape *shape)
{
	uint64_t each = shape->ram_bytes + capacity_aux_bytes(shape);
	struct plan_accounts accounts;

	assert_true(snapshot_account(fleet->snapshot, fleet->config, &accounts));
	if (shape->policy == LAYOUT_ZEBRA)
		each *= shape->guard_rows + 1;
	return accounts.free / each;
}

static void the_count_is_what_then_starts(void **state)
{
	unsigned int full = 0, roomy = 0, short_by_one = 0, control_too_high = 0;
	struct fleet fleet = small_fleet(16);

	for (unsigned int i = 0; i < STEPS; i++) {
		struct vm_shape shape = any_shape(&fleet);
		unsigned int promised, started;
		uint64_t unowned;

		step(&fleet);
		unowned = fleet.snapshot->unowned_bytes;
		assert_true(capacity_count(fleet.snapshot, fleet.config, &shape, &promised, NULL));
		assert_int_equal(fleet.snapshot->unowned_bytes, unowned);
		started = how_many_start(&fleet, &shape);
		assert_in_range(started, promised, promised + 1);
		short_by_one += started > promised;
		full += !started;
		roomy += started > 2;
		if (shape.node == ZEBRAM_ANY_NODE)
			control_too_high += by_division(&fleet, &shape) > started;
	}
	print_message("# %u steps: %u short by one; dividing free memory promises too many in %u\n",
		      STEPS, short_by_one, control_too_high);
	assert_true(full > STEPS / 20 && roomy > STEPS / 20);
	assert_true(control_too_high > 0);
	fleet_free(&fleet);
}

static void the_largest_vm_starts_and_a_larger_one_does_not(void **state)
{
	struct fleet fleet = small_fleet(17);
	unsigned int tried = 0;

	for (unsigned int i = 0; i < STEPS / 20; i++) {
		struct vm_shape shape = any_shape(&fleet);

		step(&fleet);
		shape.ram_bytes = capacity_largest(fleet.snapshot, fleet.config, &shape);
		if (!shape.ram_bytes)
			continue;
		assert_true(fleet_start(&fleet, &shape));
		fleet_stop_newest(&fleet);
		/* Below this, a VM with few devices can be larger. */
		if (shape.ram_bytes < 512 * MIB)
			continue;
		shape.ram_bytes += (shape.ram_bytes / MIB / 100 + 2) * MIB;
		assert_false(fleet_start(&fleet, &shape));
		tried++;
	}
	assert_true(tried > 10);
	fleet_free(&fleet);
}

/* The control assumes too little for video RAM. */
static void small_vms_with_many_devices_are_not_overpromised(void **state)
{
	struct fleet fleet = fleet_new(256 * KIB, 8192, "none", 23);
	struct vm_shape shape = capacity_default_shape(LAYOUT_FENCED);
	unsigned int promised, started;

	shape.ram_bytes = 64 * MIB;
	started = how_many_start(&fleet, &shape);
	assert_true(capacity_count(fleet.snapshot, fleet.config, &shape, &promised, NULL));
	assert_in_range(promised, started * 3 / 4, started);
	shape.aux_bytes = DOMAIN_DEFAULT_AUX_BYTES;
	assert_true(capacity_count(fleet.snapshot, fleet.config, &shape, &promised, NULL));
	assert_true(promised > started);
	fleet_free(&fleet);
}

/* How many of the 2 MiB pages of a new zebra VM's RAM the module could join. */
static uint64_t huge_pages_on(uint64_t row_bytes, unsigned int guard_rows, uint64_t ram_bytes)
{
	struct fleet fleet = fleet_new(row_bytes, 4096, "all", 24);
	struct vm_shape shape = capacity_default_shape(LAYOUT_ZEBRA);
	const struct domain *domain;
	uint64_t pages = 0;

	shape.ram_bytes = ram_bytes;
	shape.guard_rows = guard_rows;
	assert_true(fleet_start(&fleet, &shape));
	domain = fleet.snapshot->domains->pdata[0];
	for (unsigned int i = 0; i < domain->regions->len; i++) {
		const struct region *region = domain->regions->pdata[i];
		uint64_t offset = 0;

		for (size_t n = 0; region->huge && n < region->extents.count; n++) {
			const struct extent *extent = &region->extents.at[n];

			if (!((extent->start | offset) % ZEBRAM_HUGE_BYTES))
				pages += extent->bytes / ZEBRAM_HUGE_BYTES;
			offset += extent->bytes;
		}
	}
	fleet_free(&fleet);
	return pages;
}

static void zebra_vms_get_every_huge_page_that_their_rows_hold(void **state)
{
	for (unsigned int guard_rows = 1; guard_rows <= 2; guard_rows++) {
		assert_int_equal(huge_pages_on(MIB, guard_rows, 512 * MIB), 0);
		/* Each row holds one, and with aux.ram the VM fills 192 rows. */
		assert_int_equal(huge_pages_on(3 * MIB, guard_rows, 512 * MIB), 192);
		for (uint64_t row_bytes = 2 * MIB; row_bytes <= 12 * MIB; row_bytes += 2 * MIB)
			assert_int_equal(huge_pages_on(row_bytes, guard_rows, 512 * MIB), 256);
	}
}

/* The pool that an operator gets by reserving @bytes, which come from the top of each node. */
static GArray *pool_of(uint64_t bytes)
{
	GArray *pool = g_array_new(false, false, sizeof(struct zebram_pool_extent));

	for (int node = 0; node < 2; node++) {
		struct zebram_pool_extent extent = { 12 * GIB * (node + 1) - bytes / 2, bytes / 2,
						     node };

		g_array_append_val(pool, extent);
	}
	return pool;
}

static void a_refusal_names_a_size_of_the_pool_that_does(void **state)
{
	for (uint32_t seed = 0; seed < 20; seed++) {
		struct fleet fleet = small_fleet(seed);
		struct vm_shape shape = any_shape(&fleet);
		const char *size;
		uint64_t bytes;

		shape.ram_bytes = 512 * MIB;
		g_array_unref(snapshot_exchange_pool(fleet.snapshot, pool_of(4 * GIB)));
		while (fleet_start(&fleet, &shape))
			;
		size = strstr(fleet.refusal->message, "--size ") + strlen("--size ");
		bytes = g_ascii_strtoull(size, (char **)&size, 10);
		bytes *= *size == 'G' ? GIB : MIB;
		assert_in_range(bytes, 4 * GIB + 1, shape.guard_rows > 1 ? 12 * GIB : 8 * GIB);
		g_array_unref(snapshot_exchange_pool(fleet.snapshot, pool_of(bytes)));
		assert_true(fleet_start(&fleet, &shape));
		fleet_free(&fleet);
	}
}

static void the_last_vm_takes_its_table_store_along(void **state)
{
	struct vm_shape shape = capacity_default_shape(LAYOUT_FENCED);
	struct fleet fleet = small_fleet(18);

	shape.ram_bytes = GIB;
	shape.node = 0;
	assert_true(fleet_start(&fleet, &shape) && fleet_start(&fleet, &shape));
	assert_int_equal(fleet.snapshot->stores->len, 1);
	fleet_stop_any(&fleet);
	assert_int_equal(fleet.snapshot->stores->len, 1);
	fleet_stop_any(&fleet);
	assert_int_equal(fleet.snapshot->unowned_bytes, fleet.snapshot->pool_bytes);
	fleet_free(&fleet);
}

static void a_pool_that_is_kept_full_stays_usable(void **state)
{
	struct fleet fleet = fleet_new(6 * MIB, 16384, "mirror-ddr4+invert", 22);
	double usable;

	fleet.unchecked = true;
	fleet_fill(&fleet);
	usable = fleet_wear(&fleet, STEPS);
	print_message("# %.1f%% usable\n", usable);
	assert_true(usable > 90);
	fleet_free(&fleet);
}

static bool shrinks_to(struct fleet *fleet, uint64_t bytes, struct extent_list *leaving)
{
	g_autoptr(GArray) shares = g_array_new(false, false, sizeof(struct node_share));
	g_autoptr(GError) error = NULL;

	for (int node = 0; node < 2; node++)
		g_array_append_vals(shares, &(struct node_share){ node, bytes / 2 }, 1);
	leaving->count = 0;
	fleet->config->pool_bytes = bytes;
	if (shrink_plan(fleet->snapshot, fleet->config, shares, leaving, &error))
		return true;
	assert_non_null(strstr(error->message, "their fences hold"));
	return false;
}

static void the_pool_gives_back_all_but_domains_and_fences(void **state)
{
	struct fleet fleet = small_fleet(19);
	struct extent_list leaving = { 0 };

	for (unsigned int i = 0; i < STEPS / 20; i++) {
		uint64_t pool = fleet.snapshot->pool_bytes, held;
		struct plan_accounts accounts;

		step(&fleet);
		if (!fleet.snapshot->domains->len)
			continue;
		assert_true(snapshot_account(fleet.snapshot, fleet.config, &accounts));
		held = accounts.safe + accounts.guard + accounts.fence;
		assert_true(shrinks_to(&fleet, held, &leaving));
		assert_int_equal(extent_list_bytes(&leaving), pool - held);
		assert_true(shrink_check(fleet.snapshot, fleet.config->map, &leaving, NULL));
		assert_false(shrinks_to(&fleet, held - ZEBRAM_MIN_BLOCK, &leaving));
	}
	extent_list_free(&leaving);
	fleet_free(&fleet);
}

/* The module would let this frame go, because it has no owner. */
static void control_the_checker_refuses_a_frame_of_a_fence(void **state)
{
	struct vm_shape shape = capacity_default_shape(LAYOUT_FENCED);
	struct fleet fleet = small_fleet(20);
	struct extent_list leaving = { 0 };
	g_autoptr(GError) error = NULL;
	const struct domain *domain;

	shape.ram_bytes = GIB;
	assert_true(fleet_start(&fleet, &shape));
	domain = fleet.snapshot->domains->pdata[0];
	extents_add(&leaving, domain->outline.at[0].start - FRAME_BYTES, FRAME_BYTES);
	assert_false(shrink_check(fleet.snapshot, fleet.config->map, &leaving, &error));
	assert_non_null(strstr(error->message, "checker rejects"));
	extent_list_free(&leaving);
	fleet_free(&fleet);
}

static void an_empty_pool_shrinks_evenly_and_from_the_top(void **state)
{
	struct fleet fleet = small_fleet(21);
	struct extent_list leaving = { 0 };

	assert_true(shrinks_to(&fleet, fleet.snapshot->pool_bytes - 2 * GIB, &leaving));
	assert_int_equal(leaving.count, 2);
	for (unsigned int node = 0; node < 2; node++) {
		assert_int_equal(leaving.at[node].start, 12 * GIB * (node + 1) - GIB);
		assert_int_equal(leaving.at[node].bytes, GIB);
	}
	extent_list_free(&leaving);
	fleet_free(&fleet);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_count_is_what_then_starts),
		cmocka_unit_test(the_largest_vm_starts_and_a_larger_one_does_not),
		cmocka_unit_test(small_vms_with_many_devices_are_not_overpromised),
		cmocka_unit_test(zebra_vms_get_every_huge_page_that_their_rows_hold),
		cmocka_unit_test(a_refusal_names_a_size_of_the_pool_that_does),
		cmocka_unit_test(the_last_vm_takes_its_table_store_along),
		cmocka_unit_test(a_pool_that_is_kept_full_stays_usable),
		cmocka_unit_test(the_pool_gives_back_all_but_domains_and_fences),
		cmocka_unit_test(control_the_checker_refuses_a_frame_of_a_fence),
		cmocka_unit_test(an_empty_pool_shrinks_evenly_and_from_the_top),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
