// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "core/size.h"
#include "map/load.h"
#include "node/policy.h"
#include "node/state.h"
#include "pool/config.h"
#include "pool/device.h"
#include "remapper/isolation.h"

int node_open(GError **error)
{
	int device = open(ZEBRAM_NODE_DEVICE, O_RDWR | O_CLOEXEC);

	if (device < 0)
		g_set_error(error, ZEBRAM_ERROR, EXIT_NO, ZEBRAM_NODE_DEVICE ": %s; %s",
			    g_strerror(errno),
			    errno == ENOENT ? "run 'modprobe zebram-node'" : "run this as root");
	return device;
}

void node_state_free(NodeState *state)
{
	for (int i = 0; i < ZEBRAM_FRAME_STATES; i++)
		extent_list_free(&state->by_state[i]);
	label_clear(&state->label);
	g_free(state->frames);
	g_free(state);
}

static void sort_frames(NodeState *state)
{
	for (int i = 0; i < ZEBRAM_FRAME_STATES; i++)
		state->by_state[i].count = 0;
	for (uint64_t i = 0; i < state->info.nr_frames; i++)
		if (state->frames[i] < ZEBRAM_FRAME_STATES)
			extents_add(&state->by_state[state->frames[i]],
				    state->info.start + i * FRAME_BYTES, FRAME_BYTES);
}

NodeState *node_state_read(int device, GError **error)
{
	g_autoptr(NodeState) state = g_new0(NodeState, 1);

	while (ioctl(device, ZEBRAM_NODE_GET, &state->info)) {
		if (errno != ENOSPC) {
			g_set_error(error, ZEBRAM_ERROR, EXIT_NO,
				    ZEBRAM_NODE_DEVICE
				    ": %s; install the same release of zebram and its modules",
				    g_strerror(errno));
			return NULL;
		}
		state->frames = g_realloc(state->frames, state->info.nr_frames);
		state->info.frames = (uintptr_t)state->frames;
	}
	if (*state->info.label &&
	    !label_parse(ZEBRAM_NODE_NAME, state->info.label, &state->label, error))
		return NULL;
	sort_frames(state);
	return g_steal_pointer(&state);
}

static bool check_map(const NodeState *state, const Config *config, GError **error)
{
	return !g_strcmp0(state->label.map, config->map_identity) ||
	       refuse(error,
		      "node %d was striped with another map than that in " CONFIG_PATH
		      "; restore the map, or reboot",
		      state->info.node);
}

NodeState *node_state_load(GError **error)
{
	AUTO_CLOSE int device = node_find(error) == NODE_NONE ? -1 : node_open(error);
	g_autoptr(NodeState) state = device < 0 ? NULL : node_state_read(device, error);
	g_autoptr(Config) config = state ? config_load(NULL, error) : NULL;

	if (!config || !check_map(state, config, error) ||
	    !node_state_check(state, config->map, error))
		return NULL;
	return g_steal_pointer(&state);
}

void node_state_mark_safe(NodeState *state, const struct extent_list *safe)
{
	for (size_t i = 0; i < safe->count; i++)
		memset(state->frames + (safe->at[i].start - state->info.start) / FRAME_BYTES,
		       ZEBRAM_FRAME_SAFE, safe->at[i].bytes / FRAME_BYTES);
	sort_frames(state);
}

/* To the checker the node is a pool with one domain, and frames that were in use are the host's. */
bool node_state_check(const NodeState *state, const struct map *map, GError **error)
{
	const struct layout_domain domain = {
		.name = "the striped node",
		.policy = LAYOUT_ZEBRA,
		.guard_rows = state->label.guard_rows,
		.fence_rows = state->label.fence_rows,
		.safe = state->by_state[ZEBRAM_FRAME_SAFE],
	};
	struct layout layout = { .map = map, .domains = &domain, .domain_count = 1 };
	struct isolation_report report;
	bool good;
	int err;

	extents_append(&layout.pool, &state->by_state[ZEBRAM_FRAME_HELD]);
	extents_append(&layout.pool, &domain.safe);
	err = isolation_check(&layout, ISOLATION_ALL, &report);
	good = !err && !report.total;
	if (!good)
		g_set_error(error, ZEBRAM_ERROR, EXIT_NO,
			    "node %d failed its check: %s; do not rely on it, and report this",
			    state->info.node,
			    err ? g_strerror(-err)
				: isolation_describe(&layout, report.first).text);
	extent_list_free(&layout.pool);
	return good;
}

bool node_state_is_safe(const NodeState *state, uint64_t address)
{
	uint64_t index = (address - state->info.start) / FRAME_BYTES;

	return index < state->info.nr_frames && state->frames[index] == ZEBRAM_FRAME_SAFE;
}
