// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/prctl.h>
#include <unistd.h>

#include "node/node.h"
#include "prefetch/flag.h"
#include "run/run.h"
#include "throttle/throttle.h"

/* Gives the command its memory from the striped NUMA node. */
static bool isolate(const char *command, GError **error)
{
	g_autofree char *program = g_find_program_in_path(command);
	g_autoptr(GError) left = NULL;
	int node = node_find(error);

	if (node == NODE_NONE || !node_bind(node, error))
		return false;
	/* Stripes are too narrow for huge pages, and compacting for one would be in vain. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	if (program && !node_load_program(node, program, &left))
		notice("%s", left->message);
	return true;
}

bool run_protect(const struct run_request *request, const char *command, GError **error)
{
	const struct throttle_request admission = {
		.tenant = request->tenant,
		.pid = getpid(),
		.best_effort = request->best_effort,
	};

	if (request->throttle && !throttle_admit(&admission, error))
		return false;
	if (request->no_prefetch && !prefetch_flag_self(error))
		return false;
	/* Isolation comes last, so that what the other steps allocate stays off the node. */
	if (request->isolate || (!request->throttle && !request->no_prefetch))
		return isolate(command, error);
	return true;
}
