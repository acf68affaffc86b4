// SPDX-License-Identifier: GPL-2.0-or-later
/* The measured figures are those of Fiedler et al., "Memory Band-Aid", NDSS 2026. */
#include <inttypes.h>

#include "throttle/plan.h"

#define LINE_BYTES 64
#define AMD_HIGHEST 2047 /* the next value means no limit */
#define INTEL_LOWEST 10
/* Of desktop benchmarks at AMD's lowest step. */
#define SLOWDOWN_TENTHS 53

/* What one step lets through in a second; a whole number. */
#define STEP_LINES (LIMIT_AMD_STEP / LINE_BYTES * LIMIT_MARGIN_PERCENT / 100)

uint64_t threat_accesses(const struct threat *threat)
{
	return (uint64_t)threat->threshold * threat->aggressors;
}

unsigned int limit_lowest(enum limit_vendor vendor)
{
	return vendor == LIMIT_AMD ? 1 : INTEL_LOWEST;
}

uint64_t limit_accesses(const struct limit_plan *plan)
{
	return STEP_LINES * plan->limit * plan->l3s * plan->threat.refresh_ms / 1000;
}

struct limit_plan limit_plan(enum limit_vendor vendor, const struct threat *threat,
			     unsigned int l3s)
{
	struct limit_plan plan = { vendor, *threat, l3s, limit_lowest(vendor), false };
	/* The most that stays below the attack's need. Reaching it would be a flip. */
	uint64_t steps =
		(threat_accesses(threat) * 1000 - 1) / (STEP_LINES * threat->refresh_ms * l3s);

	if (vendor == LIMIT_AMD && steps) {
		plan.limit = MIN(steps, AMD_HIGHEST);
		plan.sufficient = true;
	}
	return plan;
}

/* We assume that the time spent waiting for memory falls in proportion as the limit rises. */
unsigned int limit_slowdown(const struct limit_plan *plan)
{
	return 10 + (SLOWDOWN_TENTHS - 10 + plan->limit - 1) / plan->limit;
}

char *limit_describe(const struct limit_plan *plan)
{
	if (plan->vendor == LIMIT_INTEL)
		return g_strdup_printf("%u%% on each core", plan->limit);
	if (plan->l3s == 1)
		return g_strdup_printf("%s/s", human(plan->limit * LIMIT_AMD_STEP));
	return g_strdup_printf("%s/s on each of %u L3 caches", human(plan->limit * LIMIT_AMD_STEP),
			       plan->l3s);
}

char *limit_shortfall(const struct limit_plan *plan)
{
	bool one_would_do = limit_plan(plan->vendor, &plan->threat, 1).sufficient;
	g_autofree char *limit = limit_describe(plan);

	if (plan->sufficient)
		return NULL;
	if (plan->vendor == LIMIT_INTEL)
		return g_strdup(
			"Intel limits each core by itself, and at its lowest step one core was measured at over 600000 accesses in 64 ms; use guard rows or fences instead");
	return g_strdup_printf("the lowest limit, %s, may allow %" PRIu64
			       " accesses in %u ms, and an attack needs %" PRIu64 "; %s",
			       limit, limit_accesses(plan), plan->threat.refresh_ms,
			       threat_accesses(&plan->threat),
			       one_would_do ? "pin the tenant to fewer L3 caches"
					    : "measure your own DRAM, or use guard rows or fences");
}
