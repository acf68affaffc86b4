// SPDX-License-Identifier: GPL-2.0-or-later
#include <glib/gstdio.h>
#include <inttypes.h>
#include <unistd.h>

#include "fleet.h"
#include "map/load.h"

static struct map *table_map(uint64_t row_bytes, unsigned int rows, const char *views)
{
	g_autofree char *text =
		g_strdup_printf("zebram-map 1\nviews %s\nrun 0 %" PRIu64 " 0-%u 0\nrun %" PRIu64
				" %" PRIu64 " 0-%u 1\n",
				views, row_bytes, rows - 1, rows * row_bytes, row_bytes, rows - 1);
	g_autoptr(GError) error = NULL;
	g_autofree char *path = NULL;
	struct map *map;

	close(g_file_open_tmp("zebram-XXXXXX.map", &path, NULL));
	g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
	map = map_load_for_host(path, &error);
	g_remove(path);
	if (!map)
		g_error("%s", error->message);
	return map;
}

struct fleet fleet_new(uint64_t row_bytes, unsigned int rows, const char *views, uint32_t seed)
{
	g_autoptr(GArray) pool = g_array_new(false, false, sizeof(struct zebram_pool_extent));
	struct fleet fleet = { g_new0(struct config, 1), .random = g_rand_new_with_seed(seed) };
	uint64_t node_bytes = rows * row_bytes;

	for (int node = 0; node < 2; node++) {
		struct zebram_pool_extent extent = { node * node_bytes + node_bytes / 16,
						     node_bytes - node_bytes / 16, node };

		g_array_append_val(pool, extent);
	}
	fleet.snapshot = snapshot_new(pool);
	fleet.config->map = table_map(row_bytes, rows, views);
	fleet.config->map_identity = g_strdup("made-up");
	return fleet;
}

void fleet_free(struct fleet *fleet)
{
	g_clear_error(&fleet->refusal);
	g_rand_free(fleet->random);
	snapshot_free(fleet->snapshot);
	config_free(fleet->config);
}

unsigned int fleet_pick(struct fleet *fleet, unsigned int count)
{
	return g_rand_int_range(fleet->random, 0, (int)count);
}

bool fleet_start(struct fleet *fleet, const struct vm_shape *shape)
{
	uint64_t devices_need = 16 * MIB + 512 * KIB * fleet_pick(fleet, 97);
	unsigned int cells = 1 + fleet_pick(fleet, 2);
	struct domain_file files[3];
	struct domain_request request = {
		.name = "vm",
		.policy = shape->policy,
		.guard_rows = shape->guard_rows,
		.fence_rows = shape->fence_rows,
		.files = files,
		.estimate = fleet->unchecked,
	};
	g_auto(Start) start = { 0 };

	for (unsigned int i = 0; i < cells; i++)
		files[request.nr_files++] =
			(struct domain_file){ i ? "ram-node1" : "ram-node0",
					      shape->ram_bytes / cells, shape->node,
					      ZEBRAM_REGION_GUEST };
	domain_request_add(&request, ZEBRAM_AUX_FILE,
			   domain_aux_bytes(domain_request_ram_bytes(&request), devices_need),
			   ZEBRAM_REGION_AUX);
	if (shape->policy == LAYOUT_ZEBRA)
		request.guard_bytes = shape->ram_bytes * shape->guard_rows;
	g_clear_error(&fleet->refusal);
	if (start_plan(&start, &request, fleet->snapshot, fleet->config, &fleet->refusal))
		return true;
	if (fleet->refusal->domain != PLACE_NO_ROOM)
		g_error("%s", fleet->refusal->message);
	return false;
}

void fleet_stop_any(struct fleet *fleet)
{
	const GPtrArray *domains = fleet->snapshot->domains;

	snapshot_remove(fleet->snapshot, domains->pdata[fleet_pick(fleet, domains->len)]);
}

void fleet_stop_newest(struct fleet *fleet)
{
	const GPtrArray *domains = fleet->snapshot->domains;

	snapshot_remove(fleet->snapshot, domains->pdata[domains->len - 1]);
}

double fleet_usable_percent(struct fleet *fleet)
{
	const struct snapshot *snapshot = fleet->snapshot;
	struct plan_accounts accounts;

	snapshot_account(fleet->snapshot, fleet->config, &accounts);
	return 100.0 * (double)(snapshot->safe_bytes + snapshot->guard_bytes + accounts.free) /
	       (double)snapshot->pool_bytes;
}

unsigned int fleet_fill(struct fleet *fleet)
{
	struct vm_shape shape = capacity_default_shape(LAYOUT_FENCED);

	for (unsigned int started = 0;; started++) {
		shape.ram_bytes = 2 * GIB << fleet_pick(fleet, 5);
		if (!fleet_start(fleet, &shape))
			return started;
	}
}

double fleet_wear(struct fleet *fleet, unsigned int steps)
{
	unsigned int samples = 0;
	double sum = 0;

	for (unsigned int done = 0, stops = 0; done < steps; stops++) {
		fleet_stop_any(fleet);
		done += 1 + fleet_fill(fleet);
		if (done > steps / 2 && stops % 8 == 0) {
			sum += fleet_usable_percent(fleet);
			samples++;
		}
	}
	return sum / samples;
}
