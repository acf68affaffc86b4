// SPDX-License-Identifier: GPL-2.0-or-later
#include "../rounds.h"
#include "helpers.h"
#include "remapper/isolation.h"
#include "remapper/plan.h"

#define MAX_DOMAINS 128

struct machine {
	struct map map;
	struct layout layout;
	struct layout_domain domains[MAX_DOMAINS];
	struct plan_failure failure;
};

static struct machine machine;

static void power_on(uint64_t start, uint64_t end)
{
	machine.layout = (struct layout){ &machine.map, { 0 }, machine.domains, 0 };
	extent_list_add(&machine.layout.pool, start, end - start);
}

static void stop(size_t index)
{
	layout_domain_free(&machine.domains[index]);
	machine.domains[index] = machine.domains[--machine.layout.domain_count];
}

static void power_off(void)
{
	while (machine.layout.domain_count)
		stop(0);
	extent_list_free(&machine.layout.pool);
}

/* NULL if it does not fit. */
static const struct layout_domain *start(struct plan_request request)
{
	struct layout_domain *domain = &machine.domains[machine.layout.domain_count];
	int err = plan_domain(&machine.layout, &request, domain, &machine.failure);

	if (err == -ENOSPC)
		return NULL;
	assert_int_equal(err, 0);
	assert_int_equal(extent_list_bytes(&domain->safe), request.safe_bytes);
	assert_true(extent_list_bytes(&domain->guard) >= request.guard_bytes);
	assert_true(++machine.layout.domain_count < MAX_DOMAINS);
	return domain;
}

static struct plan_request fenced(uint64_t bytes)
{
	return (struct plan_request){ LAYOUT_FENCED, bytes, .fence_rows = 4 };
}

static struct plan_request zebra(uint64_t bytes, unsigned int guard_rows)
{
	return (struct plan_request){ LAYOUT_ZEBRA, bytes, .guard_rows = guard_rows,
				      .fence_rows = 4 };
}

static void assert_isolated(void)
{
	struct isolation_report report;

	assert_int_equal(isolation_check(&machine.layout, ISOLATION_ALL, &report), 0);
	if (report.total)
		fail_msg("%s: %s", machine.map.name,
			 isolation_describe(&machine.layout, &report.first[0]).text);
}

static struct plan_accounts accounts(void)
{
	struct plan_accounts sums;
	struct remap_error error;

	assert_int_equal(plan_account(&machine.layout, 4, &sums, &error), 0);
	assert_int_equal(sums.safe + sums.guard + sums.fence + sums.edge + sums.free, sums.pool);
	return sums;
}

/* The top 4,096 rows or so of each span, with a few frames missing. */
static uint64_t claim_with_holes(uint64_t *seed)
{
	uint64_t most = 4096 * map_row_bytes(&machine.map);

	power_on(0, 0);
	for (unsigned int i = 0; i < machine.map.span_count; i++) {
		const struct map_span *span = &machine.map.spans[i];
		uint64_t end = span->phys + span->bytes;

		for (uint64_t at = end - min_u64(span->bytes, most), bytes; at < end;
		     at += bytes + FRAME) {
			bytes = min_u64(end - at, (1 + random_below(seed, most / FRAME)) * FRAME);
			extent_list_add(&machine.layout.pool, at, bytes);
		}
	}
	return extent_list_bytes(&machine.layout.pool);
}

static struct plan_request random_request(uint64_t *seed, uint64_t pool)
{
	uint64_t bytes = (1 + random_below(seed, pool / FRAME >> random_below(seed, 8))) * FRAME;
	struct plan_request request =
		random_below(seed, 2) ? fenced(bytes) : zebra(bytes, 1 + random_below(seed, 4));

	request.fence_rows = random_below(seed, 10);
	if (request.policy == LAYOUT_ZEBRA)
		request.guard_bytes = bytes * random_below(seed, 3);
	return request;
}

static void churn(uint64_t seed, int rounds)
{
	uint64_t pool = claim_with_holes(&seed);

	for (int round = 0; round < rounds; round++) {
		struct plan_request request = random_request(&seed, pool);

		if (!start(request) && machine.failure.fits) {
			/* What is said to fit must fit. */
			assert_true(machine.failure.fits < request.safe_bytes);
			request.guard_bytes =
				request.guard_bytes / request.safe_bytes * machine.failure.fits;
			request.safe_bytes = machine.failure.fits;
			assert_non_null(start(request));
		}
		assert_isolated();
		while (machine.layout.domain_count && !random_below(&seed, 3))
			stop(random_below(&seed, machine.layout.domain_count));
	}
	accounts();
	power_off();
}

static void every_profile_stays_isolated(void **state)
{
	/* The first hole cuts a row in two. */
	static const char *const boards[] = { "board=intel,hole=0xdf201000,top=4G", "board=flat",
					      "board=amd,offset=768M" };

	for (size_t i = 0; map_profiles[i].name; i++) {
		load(&machine.map, map_profiles[i].name, boards[i % ARRAY_SIZE(boards)]);
		churn(i, rounds_of(7, 14));
	}
}

static void table_maps_stay_isolated(void **state)
{
	static const char *const maps[] = {
		"zebram-map 1\nrun 0 48K 0-9999",
		"zebram-map 1\nrun 0 12K 0-1999\nrun 24000K 12K 0-1999\nrun 1G 24K 100-4000 1",
		"zebram-map 1\nboard flat\ncolumn 3-12\nbank 16^20 17\nrow 13-15 18 27 19-26",
	};

	for (size_t i = 0; i < 3 * ARRAY_SIZE(maps); i++) {
		load(&machine.map, maps[i % ARRAY_SIZE(maps)], NULL);
		churn(i, 12);
		map_release(&machine.map);
	}
}

static void odd_maps_stay_isolated(void **state)
{
	static const char *const views[] = {
		"", "views none", "remap scramble-bit3\nremap mirror-ddr3",
		"views invert\nremap xor:0x4:0x401\nremap mirror-ddr4"
	};
	static const int row_bits[] = { 7, 12, 19 };

	for (size_t i = 0; i < ARRAY_SIZE(views) * ARRAY_SIZE(row_bits); i++) {
		load_synthetic(&machine.map, 14, row_bits[i % ARRAY_SIZE(row_bits)],
			       views[i % ARRAY_SIZE(views)]);
		churn(i, 12);
	}
}

/* The control for the three above: the views are what the planner is tested against. */
static void a_plan_for_fewer_views_is_rejected(void **state)
{
	struct isolation_report report;

	load(&machine.map, "haswell-2ch-1dimm-2rank", "views=none");
	power_on(GIB + 10 * MIB, GIB + 100 * MIB);
	assert_non_null(start(zebra(20 * MIB, 2)));
	assert_isolated();
	load(&machine.map, "haswell-2ch-1dimm-2rank", NULL);
	assert_int_equal(isolation_check(&machine.layout, ISOLATION_ALL, &report), 0);
	assert_true(report.counts[ISOLATION_FENCE] && report.counts[ISOLATION_GUARD]);
	power_off();
}

static void little_memory_is_lost(void **state)
{
	static const unsigned int safe_percent[] = { 98, 48, 21, 17 };

	for (int shift = 16; shift <= 20; shift++)
		for (unsigned int guard_rows = 0; guard_rows <= 3; guard_rows++) {
			struct plan_accounts sums;

			load_synthetic(&machine.map, shift, 35 - shift, "");
			power_on(4 * GIB, 32 * GIB);
			assert_non_null(
				start(guard_rows ? zebra(4 * GIB, guard_rows) : fenced(4 * GIB)));
			sums = accounts();
			assert_true(100 * sums.safe >=
				    safe_percent[guard_rows] *
					    (sums.safe + sums.guard + sums.fence));
			assert_true(50 * sums.fence <= sums.safe + sums.guard);
			power_off();
		}
}

static void a_worn_pool_still_fills(void **state)
{
	for (int shift = 18; shift <= 20; shift += 2) {
		uint64_t seed = shift;

		load_synthetic(&machine.map, shift, 36 - shift, "");
		power_on(4 * GIB, 64 * GIB);
		for (unsigned int round = 0; round < rounds_of(100, 1000); round++)
			if (!start(fenced((1 + random_below(&seed, 8)) * GIB)))
				stop(random_below(&seed, machine.layout.domain_count));
		while (start(fenced(GIB)))
			;
		assert_isolated();
		assert_true(10 * accounts().safe >= 9 * accounts().pool);
		power_off();
	}
}

/* Without the search for a sum, the domain would take the largest hole and divide another. */
static void holes_that_add_up_are_not_divided(void **state)
{
	static const unsigned int hole_rows[] = { 400, 300, 203 };
	const uint64_t row = 4 * MIB;
	struct plan_accounts sums;

	load_synthetic(&machine.map, 22, 13, "views none");
	power_on(0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(hole_rows); i++)
		extent_list_add(&machine.layout.pool, (1 + 2 * i) * 512 * row,
				(hole_rows[i] + 2 * 4) * row);
	assert_non_null(start(fenced(500 * row)));
	assert_isolated();
	sums = accounts();
	assert_int_equal(sums.free, 400 * row);
	power_off();
}

static void fenced_domains_get_huge_pages(void **state)
{
	const struct layout_domain *domain;

	load(&machine.map, "haswell-2ch-1dimm-2rank", NULL);
	power_on(GIB + FRAME, 2 * GIB);
	assert_non_null(start(zebra(256 * MIB, 1)));
	for (int i = 0; i < 3; i++) {
		domain = start(fenced(128 * MIB));
		assert_non_null(domain);
		for (size_t k = 0; k < domain->safe.count; k++)
			assert_int_equal((domain->safe.at[k].start | domain->safe.at[k].bytes) %
						 (2 * MIB),
					 0);
	}
	assert_isolated();
	power_off();
}

static void placement_keeps_within_a_node(void **state)
{
	struct extent node = { 3 * GIB, GIB };
	struct plan_request request = zebra(256 * MIB, 1);
	const struct layout_domain *domain;

	load(&machine.map, "haswell-2ch-1dimm-2rank", NULL);
	power_on(GIB, 8 * GIB);
	request.within = &(struct extent_list){ &node, 1, 0 };
	domain = start(request);
	assert_non_null(domain);
	assert_in_range(domain->safe.at[0].start, 3 * GIB, 4 * GIB - 1);
	assert_in_range(domain->guard.at[domain->guard.count - 1].start, 3 * GIB, 4 * GIB - 1);
	assert_null(start(request));
	request.within = NULL;
	assert_non_null(start(request));
	assert_isolated();
	power_off();
}

static void a_batch_equals_one_by_one(void **state)
{
	struct plan_request requests[] = { zebra(64 * MIB, 2), fenced(GIB), fenced(FRAME),
					   zebra(GIB, 1), fenced(16 * GIB) };
	const size_t fitting = ARRAY_SIZE(requests) - 1;
	struct layout_domain batch[ARRAY_SIZE(requests)];

	requests[2].fence_rows = 9;
	load(&machine.map, "haswell-2ch-1dimm-2rank", NULL);
	power_on(GIB, 8 * GIB);
	assert_int_equal(
		plan_domains(&machine.layout, requests, fitting + 1, batch, &machine.failure),
		-ENOSPC);
	assert_int_equal(machine.failure.request, fitting);
	assert_null(batch[0].safe.at);
	assert_int_equal(plan_domains(&machine.layout, requests, fitting, batch, &machine.failure),
			 0);
	for (size_t i = 0; i < fitting; i++) {
		const struct layout_domain *single = start(requests[i]);

		assert_int_equal(single->safe.count, batch[i].safe.count);
		assert_memory_equal(single->safe.at, batch[i].safe.at,
				    single->safe.count * sizeof(struct extent));
		layout_domain_free(&batch[i]);
	}
	power_off();
}

static void bad_questions_are_refused(void **state)
{
	const struct plan_request bad[] = { fenced(0), fenced(FRAME + 1), zebra(MIB, 0),
					    zebra(MIB, LAYOUT_MAX_DISTANCE + 1) };
	const struct plan_request good = fenced(MIB);
	struct layout_domain domain;

	load(&machine.map, "haswell-2ch-1dimm-2rank", "hole=3G,top=8G");
	power_on(GIB, 2 * GIB);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(plan_domain(&machine.layout, &bad[i], &domain, &machine.failure),
				 -EINVAL);
	assert_null(start(fenced(-FRAME)));
	assert_null(start(zebra(-FRAME, LAYOUT_MAX_DISTANCE)));
	/* RAM where the map has its hole means that the map is wrong. */
	extent_list_add(&machine.layout.pool, 3 * GIB, MIB);
	assert_int_equal(plan_domain(&machine.layout, &good, &domain, &machine.failure), -ERANGE);
	power_off();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_profile_stays_isolated),
		cmocka_unit_test(table_maps_stay_isolated),
		cmocka_unit_test(odd_maps_stay_isolated),
		cmocka_unit_test(a_plan_for_fewer_views_is_rejected),
		cmocka_unit_test(little_memory_is_lost),
		cmocka_unit_test(a_worn_pool_still_fills),
		cmocka_unit_test(holes_that_add_up_are_not_divided),
		cmocka_unit_test(fenced_domains_get_huge_pages),
		cmocka_unit_test(placement_keeps_within_a_node),
		cmocka_unit_test(a_batch_equals_one_by_one),
		cmocka_unit_test(bad_questions_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
