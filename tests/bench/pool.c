// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: build/release/tests/bench-pool [VIEWS [SEED]]
 *
 * Without arguments, times the answers about a large pool's capacity. With a map's views, such as
 * "all", measures how a pool wears. Nothing is claimed: the VMs exist only in the planner.
 */
#include <stdio.h>

#include "core/idset.h"
#include "fleet.h"

#define WEAR_STEPS 10000

static double seconds_since(gint64 start)
{
	return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

static void wear(const char *views, uint32_t seed)
{
	struct fleet fleet = fleet_new(6 * MIB, 65536, views, seed);
	double fresh, worn;

	fleet.unchecked = true;
	fleet_fill(&fleet);
	fresh = fleet_usable_percent(&fleet);
	worn = fleet_wear(&fleet, WEAR_STEPS);
	printf("%s, views=%s: %.1f%% usable at first, %.1f%% after %u starts and stops, %.1f%% on average in their second half\n",
	       human(fleet.snapshot->pool_bytes), views, fresh, fleet_usable_percent(&fleet),
	       WEAR_STEPS, worn);
	fleet_free(&fleet);
}

static void time_answers(struct fleet *fleet, const char *state)
{
	gint64 start = g_get_monotonic_time();

	for (enum layout_policy policy = LAYOUT_ZEBRA; policy <= LAYOUT_FENCED; policy++) {
		struct vm_shape shape = capacity_default_shape(policy);

		for (shape.node = ZEBRAM_ANY_NODE; shape.node < 2; shape.node++)
			capacity_largest(fleet->snapshot, fleet->config, &shape);
	}
	printf("%s of %s: the six largest VMs of the metrics in %.2f s\n", state,
	       human(fleet->snapshot->pool_bytes), seconds_since(start));
	for (enum layout_policy policy = LAYOUT_ZEBRA; policy <= LAYOUT_FENCED; policy++) {
		struct vm_shape shape = capacity_default_shape(policy);
		unsigned int vms;

		start = g_get_monotonic_time();
		shape.ram_bytes = 4 * GIB;
		capacity_count(fleet->snapshot, fleet->config, &shape, &vms, NULL);
		printf("  %u %s VMs of 4 GiB counted in %.2f s\n", vms, layout_policy_name(policy),
		       seconds_since(start));
	}
}

static void speed(void)
{
	struct fleet fleet = fleet_new(4608 * KIB, 131072, "all", 1);
	struct vm_shape shape = capacity_default_shape(LAYOUT_ZEBRA);

	time_answers(&fleet, "empty pool");
	fleet.unchecked = true;
	shape.ram_bytes = 4 * GIB;
	while (fleet.snapshot->unowned_bytes > fleet.snapshot->pool_bytes / 2)
		fleet_start(&fleet, &shape);
	time_answers(&fleet, "half-full pool");
	fleet_free(&fleet);
}

int main(int argc, char **argv)
{
	unsigned int seed = 1;

	if (argc == 1) {
		speed();
		return 0;
	}
	if (argc > 3 || (argc == 3 && !number_parse(argv[2], 0, UINT32_MAX, &seed))) {
		fputs("Usage: bench-pool [VIEWS [SEED]]\n", stderr);
		return 2;
	}
	wear(argv[1], seed);
	return 0;
}
