// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <uapi/zebram-node.h>

#include "core/file.h"
#include "core/idset.h"
#include "core/size.h"
#include "map/load.h"
#include "node/bind.h"
#include "node/node.h"
#include "pool/config.h"
#include "pool/device.h"
#include "remapper/isolation.h"

#define STRIPE_IT "run 'systemctl enable --now zebram-node'"

int node_last(GError **error)
{
	g_autofree char *list = file_read_value("/sys/devices/system/node/has_memory");
	const char *last = list ? MAX(strrchr(list, ','), strrchr(list, '-')) : NULL;

	if (last)
		return (int)strtol(last + 1, NULL, 10);
	g_set_error(
		error, ZEBRAM_ERROR, EXIT_NO,
		"this host has no striped node, and no NUMA node to spare; boot with numa=fake=2 on the kernel's command line, then " STRIPE_IT);
	return NODE_NONE;
}

int node_find(GError **error)
{
	g_autofree char *text = file_read_value(ZEBRAM_NODE_STRIPED);
	unsigned int node;

	if (number_parse(text, 0, NODE_LIMIT - 1, &node))
		return (int)node;
	if (node_last(error) != NODE_NONE)
		g_set_error(
			error, ZEBRAM_ERROR, EXIT_NO,
			"this host has no striped node; " STRIPE_IT
			" to stripe its last NUMA node, after booting with numa=fake=2U if that one is too large");
	return NODE_NONE;
}

bool node_bind(int node, GError **error)
{
	if (!node_set_policy(node))
		return refuse(
			error,
			"node %d: cannot bind to it: %s; allow it in cpuset.mems, and allow set_mempolicy",
			node, g_strerror(errno));
	return true;
}

/* numa_maps begins with the program's own mapping, which shows the policy of the thread. */
static bool thread_is_bound(int node, const char *threads, const char *thread)
{
	g_autofree char *path = g_build_filename(threads, thread, "numa_maps", NULL);
	FILE *maps = fopen(path, "re");
	char policy[64], wanted[64];
	int found;

	/* A thread that has ended allocates nothing. */
	if (!maps)
		return errno == ENOENT || errno == ESRCH;
	found = fscanf(maps, "%*s %63s", policy);
	fclose(maps);
	if (found != 1)
		return true;
	g_snprintf(wanted, sizeof(wanted), "bind%s:%d", strstr(policy, "=static") ? "=static" : "",
		   node);
	return g_str_equal(policy, wanted);
}

bool node_binds(int node, pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = node == NODE_NONE ? NULL : g_dir_open(path, 0, NULL);
	const char *thread;

	while (threads && (thread = g_dir_read_name(threads)))
		if (!thread_is_bound(node, path, thread))
			return false;
	return threads;
}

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
	if (g_strcmp0(state->label.map, config->map_identity))
		return refuse(error,
			      "node %d was striped with another map than that in " CONFIG_PATH
			      "; restore the map, or reboot",
			      state->info.node);
	return true;
}

NodeState *node_state_load(GError **error)
{
	g_autoptr(NodeState) state = NULL;
	g_autoptr(Config) config = NULL;
	AUTO_CLOSE int device = -1;

	if (node_find(error) == NODE_NONE)
		return NULL;
	device = node_open(error);
	if (device < 0)
		return NULL;
	state = node_state_read(device, error);
	if (!state)
		return NULL;
	config = config_load(NULL, error);
	if (!config || !config_check_host(config, error) || !check_map(state, config, error) ||
	    !node_state_check(state, config->map, error))
		return NULL;
	state->virtual_rows = config->virtual_rows;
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
