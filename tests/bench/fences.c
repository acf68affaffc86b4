// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: build/release/tests/bench-fences
 *
 * Fills hosts of 1 TiB with VMs, and prints how much the background scan reads in a pass over their
 * fences, and how fast it must read to finish in ten minutes. The VMs exist only in the planner.
 */
#include <stdio.h>
#include <time.h>

#include "fleet.h"
#include "flips/service.h"
#include "flips/tripwires.h"

#define PASS_SECONDS 600
#define NODE_BYTES (512 * GIB)

static void measure(uint64_t row_bytes, const char *views, enum layout_policy policy)
{
	struct fleet fleet = fleet_new(row_bytes, NODE_BYTES / row_bytes, views, 1);
	struct vm_shape shape = capacity_default_shape(policy);
	const double budget = PASS_SECONDS * SERVICE_DEFAULT_PERCENT / 100;
	struct extent_list fences = { 0 };
	double planning;
	clock_t began;

	fleet.unchecked = true;
	do
		shape.ram_bytes = 2 * GIB << fleet_pick(&fleet, 5);
	while (fleet_start(&fleet, &shape));
	began = clock();
	tripwires_of_fences(snapshot_outline(fleet.snapshot, fleet.config->map), &fences, NULL);
	planning = (double)(clock() - began) / CLOCKS_PER_SEC;
	printf("rows of %s, views=%s, %u %s VMs: %s in %zu ranges, listed in %.2f s; needs %.1f GB/s\n",
	       human(row_bytes), views, fleet.snapshot->domains->len, layout_policy_name(policy),
	       human(extent_list_bytes(&fences)), fences.count, planning,
	       (double)extent_list_bytes(&fences) / (budget - planning) / 1e9);
	extent_list_free(&fences);
	fleet_free(&fleet);
}

int main(void)
{
	static const char *const views[] = { "scramble-bit3+scramble-parity", "all" };
	static const uint64_t row_bytes[] = { 4 * MIB, 12 * MIB };

	for (size_t row = 0; row < G_N_ELEMENTS(row_bytes); row++)
		for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
			measure(row_bytes[row], views[i], LAYOUT_FENCED);
			measure(row_bytes[row], views[i], LAYOUT_ZEBRA);
		}
	return 0;
}
