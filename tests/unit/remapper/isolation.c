// SPDX-License-Identifier: GPL-2.0-or-later
#include "helpers.h"
#include "remapper/isolation.h"
#include "remapper/plan.h"

#define TINY_SHIFT 13
#define TINY_ROW_BITS 11
#define TINY_ROWS (1 << TINY_ROW_BITS)
#define ROW BIT(TINY_SHIFT)
#define TINY_DOMAINS 3

static struct isolation_report check(const struct layout *layout, size_t only)
{
	struct isolation_report report;

	assert_int_equal(isolation_check(layout, only, &report), 0);
	return report;
}

enum {
	HOST = -1,
	NOBODY = -2
};

/* A whole machine, written out row by row. */
struct world {
	struct map map;
	struct layout_domain domains[TINY_DOMAINS];
	int owner[TINY_ROWS];
	bool safe[TINY_ROWS];
};

static void break_if_near(const struct world *world, int a, int b, unsigned int between,
			  bool broken[ISOLATION_KINDS])
{
	const struct layout_domain *domain = &world->domains[world->owner[a]];

	if (world->owner[b] != world->owner[a])
		broken[ISOLATION_FENCE] |=
			world->owner[b] != NOBODY && between < domain->fence_rows;
	else if (domain->policy == LAYOUT_ZEBRA && world->safe[a] && world->safe[b])
		broken[ISOLATION_GUARD] |= between < domain->guard_rows;
}

/* The invariants as they are worded: each row of a domain against all near it, in every view. */
static void brute_force(const struct world *world, bool broken[ISOLATION_KINDS])
{
	for (unsigned int i = 0; i < world->map.views.count; i++)
		for (int a = 0; a < TINY_ROWS; a++) {
			const struct view *view = &world->map.views.view[i];

			for (int step = -6; step <= 6 && world->owner[a] >= 0; step++) {
				uint32_t b = view_row(view, view_position(view, a) + step);

				if (step && b < TINY_ROWS)
					break_if_near(world, a, b, abs(step) - 1, broken);
			}
		}
}

static void scatter(struct world *world, uint64_t *seed)
{
	for (int row = 0; row < TINY_ROWS; row++)
		world->owner[row] = NOBODY;
	for (int owner = HOST; owner < TINY_DOMAINS; owner++) {
		bool block = !random_below(seed, 5);
		int first = random_below(seed, TINY_ROWS) & (block ? ~511 : ~0);
		int end = min_u64(first + (block ? 512 : random_below(seed, 12)), TINY_ROWS);
		int stride = 1 + random_below(seed, 6);

		for (int row = first; row < end; row++) {
			world->owner[row] = owner;
			world->safe[row] = row % stride == 0;
		}
		if (owner != HOST)
			world->domains[owner] = (struct layout_domain){
				.policy = random_below(seed, 2),
				.guard_rows = 1 + random_below(seed, 3),
				.fence_rows = random_below(seed, 7),
			};
	}
}

/* From the top down and one frame a row, as unlike a plan as can be. */
static struct isolation_report check_world(struct world *world, uint64_t *seed)
{
	struct layout layout = { &world->map, { 0 }, world->domains, TINY_DOMAINS };
	struct isolation_report report;

	for (int row = TINY_ROWS; row--;) {
		int owner = world->owner[row];

		extent_list_add(&layout.pool, row * ROW, owner == HOST ? FRAME : ROW);
		if (owner >= 0)
			extent_list_add(world->safe[row] ? &world->domains[owner].safe
							 : &world->domains[owner].guard,
					row * ROW + random_below(seed, 2) * FRAME, FRAME);
	}
	report = check(&layout, ISOLATION_ALL);
	extent_list_free(&layout.pool);
	for (int i = 0; i < TINY_DOMAINS; i++)
		layout_domain_free(&world->domains[i]);
	return report;
}

static void agrees_with_brute_force(void **state)
{
	static const char *const views[] = { "views all", "views none",
					     "views none\nremap xor:0x3:0x600\nremap xor:0x10:1" };
	unsigned int outcomes[2][2] = { 0 };
	static struct world world;
	uint64_t seed = 2;

	for (size_t round = 0; round < 900; round++) {
		bool broken[ISOLATION_KINDS] = { 0 };
		struct isolation_report report;

		load_synthetic(&world.map, TINY_SHIFT, TINY_ROW_BITS,
			       views[round % ARRAY_SIZE(views)]);
		scatter(&world, &seed);
		brute_force(&world, broken);
		report = check_world(&world, &seed);
		for (int kind = 0; kind < ISOLATION_KINDS; kind++)
			assert_int_equal(report.counts[kind] > 0, broken[kind]);
		outcomes[broken[ISOLATION_FENCE]][broken[ISOLATION_GUARD]]++;
	}
	for (int i = 0; i < 4; i++)
		assert_true(outcomes[i / 2][i % 2] > 30);
}

static void mark(struct world *world, const struct extent_list *list, bool safe)
{
	for (const struct extent *at = list->at; at < list->at + list->count; at++)
		for (uint64_t row = at->start / ROW; row < (at->start + at->bytes) / ROW; row++) {
			world->owner[row] = 0;
			world->safe[row] = safe;
		}
}

/* Fails unless the checker and brute force say the same. */
static bool breaks_guard(struct world *world, uint64_t *seed)
{
	bool broken[ISOLATION_KINDS] = { 0 };
	struct isolation_report report;

	world->domains[0] = (struct layout_domain){ .policy = LAYOUT_ZEBRA, .guard_rows = 2 };
	brute_force(world, broken);
	report = check_world(world, seed);
	assert_int_equal(report.counts[ISOLATION_GUARD] > 0, broken[ISOLATION_GUARD]);
	return broken[ISOLATION_GUARD];
}

/* The control makes one more row safe, for which so dense a pattern has no room. */
static void agrees_with_brute_force_on_the_densest_stripes(void **state)
{
	const struct plan_request request = { LAYOUT_ZEBRA, TINY_ROWS * 21 / 100 * ROW, 0, 2 };
	struct extent pool = { 0, TINY_ROWS * ROW };
	static struct world world;
	const struct layout layout = { &world.map, { &pool, 1, 0 } };
	struct plan_failure failure;
	struct layout_domain domain;
	uint64_t seed = 3;

	load_synthetic(&world.map, TINY_SHIFT, TINY_ROW_BITS, "views all");
	assert_int_equal(plan_domain(&layout, &request, &domain, &failure), 0);
	for (int row = 0; row < TINY_ROWS; row++)
		world.owner[row] = NOBODY;
	mark(&world, &domain.safe, true);
	mark(&world, &domain.guard, false);
	layout_domain_free(&domain);
	assert_false(breaks_guard(&world, &seed));
	for (int row = 100; row < TINY_ROWS / 2; row += 61) {
		if (world.safe[row])
			continue;
		world.safe[row] = true;
		assert_true(breaks_guard(&world, &seed));
		world.safe[row] = false;
	}
}

static void shift(struct extent_list *list, size_t count, int64_t bytes)
{
	for (size_t i = 0; i < count; i++)
		list->at[i].start += bytes;
}

static void rejects_a_plan_moved_by_one_row(void **state)
{
	struct plan_request request = { LAYOUT_ZEBRA, 256 * MIB, 0, 1, 4, NULL };
	struct extent pool = { GIB, 600 * MIB };
	struct plan_failure failure;
	struct layout_domain domain;
	struct map map;
	struct layout layout = { &map, { &pool, 1, 0 }, &domain, 0 };

	load(&map, "haswell-2ch-1dimm-2rank", NULL);
	assert_int_equal(plan_domain(&layout, &request, &domain, &failure), 0);
	layout.domain_count = 1;
	assert_int_equal(check(&layout, ISOLATION_ALL).total, 0);
	for (int64_t by = -(int64_t)map_row_bytes(&map), i = 0; i < 2; i++, by = -by) {
		shift(&domain.safe, domain.safe.count, by);
		assert_true(check(&layout, 0).counts[ISOLATION_MIXED_ROW]);
		shift(&domain.guard, domain.guard.count, by);
		assert_true(check(&layout, 0).counts[ISOLATION_FENCE]);
		shift(&domain.safe, domain.safe.count, -by);
		shift(&domain.guard, domain.guard.count, -by);
	}
	layout_domain_free(&domain);
}

static uint64_t stride_violations(const char *views, unsigned int stride)
{
	struct layout_domain domain = { .guard_rows = stride - 1 };
	struct extent pool = { 0, TINY_ROWS * ROW };
	struct map map;
	struct layout layout = { &map, { &pool, 1, 0 }, &domain, 1 };
	uint64_t count;

	load_synthetic(&map, TINY_SHIFT, TINY_ROW_BITS, views);
	for (unsigned int row = 0; row < TINY_ROWS; row++)
		extent_list_add(row % stride ? &domain.guard : &domain.safe, row * ROW, ROW);
	count = check(&layout, ISOLATION_ALL).counts[ISOLATION_GUARD];
	layout_domain_free(&domain);
	return count;
}

static void rejects_plain_strides_under_scrambling(void **state)
{
	assert_int_equal(stride_violations("views all", 2), 0);
	for (unsigned int stride = 3; stride <= 4; stride++) {
		assert_int_equal(stride_violations("views none", stride), 0);
		assert_true(stride_violations("views scramble-bit3", stride));
		assert_true(stride_violations("views scramble-parity", stride));
	}
}

static void names_each_kind(void **state)
{
	static const struct {
		struct extent safe;
		enum isolation_kind kind;
		uint64_t count;
		const char *words;
	} cases[] = {
		{ { UINT64_MAX - FRAME + 1, 2 * FRAME },
		  ISOLATION_NOT_DRAM,
		  2,
		  "0xfffffffffffff000 of vm is not DRAM in this map" },
		{ { 0, 3 * FRAME },
		  ISOLATION_OUTSIDE_POOL,
		  3,
		  "0x0 of vm lies outside the pool, in the host's row 0" },
		{ { 0x21000, FRAME },
		  ISOLATION_SHARED_ROW,
		  1,
		  "0x21000 of vm and 0x20000 of the host share row 16" },
		{ { 0x81000, FRAME },
		  ISOLATION_SHARED_ROW,
		  1,
		  "0x81000 of vm and 0x80000 of domain 1 share row 64" },
		{ { 0x88000, FRAME },
		  ISOLATION_FENCE,
		  1,
		  "0x80000 of domain 1 (row 64) and 0x88000 of vm (row 68) have 3 of 4 fence rows between them in view plain" },
		{ { 0x101000, FRAME },
		  ISOLATION_MIXED_ROW,
		  1,
		  "safe memory at 0x101000 of vm and guard memory at 0x100000 of vm share row 128" },
		{ { 0x121000, 2 * FRAME },
		  ISOLATION_GUARD,
		  1,
		  "0x121000 of vm (row 144) and 0x122000 of vm (row 145) have 0 of 1 guard rows between them in view plain" },
	};
	struct extent pool = { 0x21000, 4 * MIB }, other = { 0x80000, FRAME };
	struct extent guard = { 0x100000, FRAME }, far = { 2 * MIB, FRAME }, safe;
	const struct layout_domain domains[] = {
		{ NULL, LAYOUT_FENCED, 0, 4, { &other, 1, 0 }, { 0 } },
		{ "vm", LAYOUT_ZEBRA, 1, 2, { &safe, 1, 0 }, { &guard, 1, 0 } },
		{ "bystander", LAYOUT_FENCED, 0, 4, { &far, 1, 0 }, { 0 } },
	};
	struct map map;
	struct layout layout = { &map, { &pool, 1, 0 }, domains, ARRAY_SIZE(domains) };

	load_synthetic(&map, TINY_SHIFT, TINY_ROW_BITS, "views none");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct isolation_report report;
		struct isolation_text words;

		safe = cases[i].safe;
		report = check(&layout, 1);
		assert_int_equal(report.total, cases[i].count);
		assert_int_equal(report.counts[cases[i].kind], cases[i].count);
		words = isolation_describe(&layout, &report.first[0]);
		assert_string_equal(words.text, cases[i].words);
		assert_int_equal(check(&layout, 2).total, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_brute_force),
		cmocka_unit_test(agrees_with_brute_force_on_the_densest_stripes),
		cmocka_unit_test(rejects_a_plan_moved_by_one_row),
		cmocka_unit_test(rejects_plain_strides_under_scrambling),
		cmocka_unit_test(names_each_kind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
