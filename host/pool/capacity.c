// SPDX-License-Identifier: GPL-2.0-or-later
#include "map/load.h"
#include "pool/capacity.h"
#include "pool/device.h"

/* Each halving of the interval costs a plan, so the search ends at this fraction of the answer. */
#define PRECISION 128

/* The density of stripes depends on the views, and hardly on the rest of a map or on the size. */
#define SAMPLE_MAP "haswell-2ch-2dimm-2rank,board=flat"
#define SAMPLE_ROWS 2048

bool capacity_read_host(struct snapshot **snapshot, struct config **config, GError **error)
{
	AUTO_CLOSE int device = device_open(LOCK_SH, error);

	if (device < 0 || !domain_check_host(device, error))
		return false;
	*config = config_load(NULL, error);
	if (!*config || !config_check_host(*config, error))
		return false;
	*snapshot = snapshot_read(device, error);
	return *snapshot && start_check_pool(*snapshot, *config, error);
}

struct vm_shape capacity_default_shape(enum layout_policy policy)
{
	return (struct vm_shape){
		.policy = policy,
		.guard_rows = LAYOUT_DEFAULT_GUARD_ROWS,
		.fence_rows = LAYOUT_DEFAULT_FENCE_ROWS,
		.node = ZEBRAM_ANY_NODE,
	};
}

/* A small VM gets only what its devices need. We do not know those, and must not promise too much. */
uint64_t capacity_aux_bytes(const struct vm_shape *shape)
{
	return shape->aux_bytes ?: DOMAIN_ORDINARY_AUX_BYTES;
}

static const struct domain *imagine_start(struct snapshot *snapshot, const struct config *config,
					  const struct vm_shape *shape, GError **error)
{
	struct domain_file files[] = {
		{ "pc.ram", shape->ram_bytes, shape->node, ZEBRAM_REGION_GUEST },
		{ ZEBRAM_AUX_FILE, capacity_aux_bytes(shape), shape->node, ZEBRAM_REGION_AUX },
	};
	struct domain_request request = {
		.name = "estimate",
		.policy = shape->policy,
		.guard_rows = shape->guard_rows,
		.fence_rows = shape->fence_rows,
		.files = files,
		.nr_files = G_N_ELEMENTS(files),
		.estimate = true,
	};
	g_auto(Start) start = { 0 };

	if (shape->policy == LAYOUT_ZEBRA && !shape->no_swap)
		request.guard_bytes = domain_swap_bytes(shape->ram_bytes,
							domain_portable_percent(shape->guard_rows));
	if (!domain_check_request(&request, error))
		return NULL;
	return start_plan(&start, &request, snapshot, config, error);
}

bool capacity_count(struct snapshot *snapshot, const struct config *config,
		    const struct vm_shape *shape, unsigned int *vms, GError **error)
{
	unsigned int before = snapshot->domains->len;
	g_autoptr(GError) cause = NULL;

	*vms = 0;
	while (imagine_start(snapshot, config, shape, &cause))
		++*vms;
	while (snapshot->domains->len > before)
		snapshot_remove(snapshot, snapshot->domains->pdata[snapshot->domains->len - 1]);
	if (cause->domain == PLACE_NO_ROOM)
		return true;
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

uint64_t capacity_largest(struct snapshot *snapshot, const struct config *config,
			  const struct vm_shape *shape)
{
	/* Sizes are in huge pages. The first has been seen to fit, and the second cannot. */
	uint64_t fits = 0, too_large = snapshot->unowned_bytes / ZEBRAM_HUGE_BYTES + 1;
	struct vm_shape trial = *shape;

	while (too_large - fits > MAX(1, fits / PRECISION)) {
		uint64_t middle = (fits + too_large) / 2;
		const struct domain *domain;

		trial.ram_bytes = middle * ZEBRAM_HUGE_BYTES;
		domain = imagine_start(snapshot, config, &trial, NULL);
		if (domain) {
			snapshot_remove(snapshot, domain);
			fits = middle;
		} else {
			too_large = middle;
		}
	}
	return fits * ZEBRAM_HUGE_BYTES;
}

/* The rows that SAMPLE_ROWS safe ones take with their guard rows; 0 if @map cannot hold them. */
static uint64_t sample_rows(const struct map *map, unsigned int guard_rows)
{
	const struct plan_request request = {
		.policy = LAYOUT_ZEBRA,
		.safe_bytes = SAMPLE_ROWS * map_row_bytes(map),
		.guard_rows = guard_rows,
	};
	struct layout layout = { .map = map };
	struct layout_domain domain;
	struct plan_failure failure;
	uint64_t rows = 0;

	for (unsigned int i = 0; i < map->span_count; i++)
		extents_add(&layout.pool, map->spans[i].phys, map->spans[i].bytes);
	if (!plan_domain(&layout, &request, &domain, &failure)) {
		rows = SAMPLE_ROWS + extent_list_bytes(&domain.guard) / map_row_bytes(map);
		layout_domain_free(&domain);
	}
	extent_list_free(&layout.pool);
	return rows;
}

uint64_t capacity_striped_bytes(uint64_t safe_bytes, unsigned int guard_rows)
{
	g_autoptr(Config) config = config_load(NULL, NULL);
	g_autofree struct map *usual = NULL;
	uint64_t rows = 0;

	if (config)
		guard_rows = map_guard_rows(config->map, guard_rows);
	/* No view disturbs the alternation of even and odd rows. */
	if (guard_rows == 1)
		return 2 * safe_bytes;
	if (config)
		rows = sample_rows(config->map, guard_rows);
	if (!rows)
		usual = map_load(SAMPLE_MAP, NULL);
	if (usual)
		rows = sample_rows(usual, guard_rows);
	/* Stripes too wide for a sample are at least this wide. */
	return safe_bytes / SAMPLE_ROWS * MAX(rows, (uint64_t)SAMPLE_ROWS * (guard_rows + 1));
}
