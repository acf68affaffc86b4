// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <sys/ioctl.h>

#include "core/size.h"
#include "node/node.h"
#include "pool/config.h"
#include "pool/device.h"
#include "pool/snapshot.h"
#include "remapper/plan.h"

/* Less would run no program, and only a reboot would undo the mistake. */
#define MIN_SAFE_BYTES (16 * MIB)

/* The module would pin the pool's frames, and then no domain on them could ever end. */
static bool check_pool(int node, GError **error)
{
	g_autoptr(Snapshot) snapshot = NULL;

	if (!device_present())
		return true;
	snapshot = snapshot_take(error);
	for (unsigned int i = 0; snapshot && i < snapshot->pool->len; i++)
		if (g_array_index(snapshot->pool, struct zebram_pool_extent, i).node == node)
			return refuse(
				error,
				"node %d holds part of the pool; run 'zebram pool release', stripe the node, then reserve the pool again",
				node);
	return snapshot;
}

static const char *explain(int cause)
{
	switch (cause) {
	case EBUSY:
		return "another command is striping a node; wait for it";
	case ENODEV:
		return "there is no such node with memory; see 'numactl --hardware'";
	case EPERM:
		return "it holds the lowest memory, or movable memory; choose another with --node";
	default:
		return "the module could not take it; see the kernel's log";
	}
}

static bool take(int device, int32_t node, GError **error)
{
	if (ioctl(device, ZEBRAM_NODE_TAKE, &node))
		return refuse(error, "node %d: %s", node, explain(errno));
	return true;
}

/* Makes safe as many of the held frames as can be. */
static bool plan(NodeState *state, const struct map *map, GError **error)
{
	const struct layout layout = { .map = map, .pool = state->by_state[ZEBRAM_FRAME_HELD] };
	struct plan_request request = {
		.policy = LAYOUT_ZEBRA,
		.safe_bytes = state->info.nr_frames * FRAME_BYTES,
		.guard_rows = state->label.guard_rows,
		.fence_rows = state->label.fence_rows,
	};
	struct layout_domain domain;
	struct plan_failure failure;
	int err;

	while ((err = plan_domain(&layout, &request, &domain, &failure)) == -ENOSPC &&
	       failure.fits >= MIN_SAFE_BYTES && failure.fits < request.safe_bytes)
		request.safe_bytes = failure.fits;
	if (err == -ENOSPC)
		return refuse(
			error,
			"node %d: only %s would be left between its guards and fences; ask for fewer rows, or stripe a larger node at boot",
			state->info.node, human(failure.fits));
	if (err)
		return refuse(error, "node %d: %s", state->info.node, failure.error.text);
	node_state_mark_safe(state, &domain.safe);
	layout_domain_free(&domain);
	return true;
}

static bool commit(int device, NodeState *state, GError **error)
{
	g_autofree char *label = label_format(&state->label);

	g_strlcpy(state->info.label, label, sizeof(state->info.label));
	if (ioctl(device, ZEBRAM_NODE_STRIPE, &state->info))
		return refuse(error, "node %d: cannot stripe it: %s; see the kernel's log",
			      state->info.node, g_strerror(errno));
	return true;
}

/*
 * The plan is made from the frames that the module really could take. They are ours only while
 * the device is open, so a failure before commit() gives them all back to the kernel.
 */
static bool stripe_anew(const struct stripe_request *request, const Config *config, GError **error)
{
	AUTO_CLOSE int device = -1;
	g_autoptr(NodeState) state = NULL;

	device = node_open(error);
	if (device < 0 || !check_pool(request->node, error) || !take(device, request->node, error))
		return false;
	state = node_state_read(device, error);
	if (!state)
		return false;
	state->label = (struct label){
		.policy = LAYOUT_ZEBRA,
		.guard_rows = request->guard_rows,
		.fence_rows = request->fence_rows,
		.map = g_strdup(config->map_identity),
	};
	return plan(state, config->map, error) && node_state_check(state, config->map, error) &&
	       commit(device, state, error);
}

static bool is_as_asked(const struct stripe_request *request, GError **error)
{
	g_autoptr(NodeState) state = node_state_load(error);

	if (!state)
		return false;
	if (state->info.node == request->node &&
	    (int)state->label.guard_rows == request->guard_rows &&
	    (int)state->label.fence_rows == request->fence_rows)
		return true;
	return refuse(
		error,
		"node %d is striped already, with %u guard and %u fence rows; reboot to change that",
		state->info.node, state->label.guard_rows, state->label.fence_rows);
}

bool node_stripe(const struct stripe_request *request, GError **error)
{
	g_autoptr(Config) config = config_load(NULL, error);
	struct stripe_request raised = *request;

	if (!config)
		return false;
	raised.guard_rows = (int)map_guard_rows(config->map, request->guard_rows);
	if (node_find(NULL) != NODE_NONE)
		return is_as_asked(&raised, error);
	if (!config_check_host(config, error))
		return false;
	return stripe_anew(&raised, config, error);
}
