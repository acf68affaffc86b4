// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/report.h"
#include "core/size.h"
#include "node/node.h"

#define MAX_ROWS 64
/* Narrower than a VM's, because each frame that is in use beforehand costs a fence. */
#define DEFAULT_FENCE_ROWS 4

static const struct {
	enum zebram_frame state;
	const char *name, *meaning;
} accounts[] = {
	{ ZEBRAM_FRAME_SAFE, "safe", "for the node's pages" },
	{ ZEBRAM_FRAME_HELD, "held", "unused, as guard and fence rows" },
	{ ZEBRAM_FRAME_RESERVED, "reserved", "the firmware's and the kernel's; fenced" },
	{ ZEBRAM_FRAME_PINNED, "pinned", "in use beforehand; fenced, and never used again" },
	{ ZEBRAM_FRAME_LOOSE, "loose", "in use beforehand; fenced, but unguarded if used again" },
};

static void print_text(const NodeState *state)
{
	const struct extent_list *loose = &state->by_state[ZEBRAM_FRAME_LOOSE];

	printf("node %d: striped, with %u guard and %u fence rows\n", state->info.node,
	       state->label.guard_rows, state->label.fence_rows);
	for (size_t i = 0; i < G_N_ELEMENTS(accounts); i++)
		printf("  %-9s %10s  %s\n", accounts[i].name,
		       human(extent_list_bytes(&state->by_state[accounts[i].state])),
		       accounts[i].meaning);
	for (size_t i = 0; i < loose->count; i++)
		printf("  %-9s %#" PRIx64 "-%#" PRIx64 "\n", "uncovered", loose->at[i].start,
		       loose->at[i].start + loose->at[i].bytes);
}

static void print_json(const NodeState *state)
{
	g_autoptr(json_object) report = json_object_new_object();
	json_object *bytes, *extents;

	json_set_number(report, "node", state->info.node);
	json_set_number(report, "guard_rows", state->label.guard_rows);
	json_set_number(report, "fence_rows", state->label.fence_rows);
	bytes = json_set_object(report, "bytes");
	extents = json_set_object(report, "extents");
	for (size_t i = 0; i < G_N_ELEMENTS(accounts); i++) {
		const struct extent_list *list = &state->by_state[accounts[i].state];

		json_set_number(bytes, accounts[i].name, extent_list_bytes(list));
		extents_json(extents, accounts[i].name, list);
	}
	json_print(report);
}

static bool show(bool json, GError **error)
{
	g_autoptr(NodeState) state = node_state_load(error);

	if (!state)
		return false;
	if (json)
		print_json(state);
	else
		print_text(state);
	return true;
}

static bool cmd_node(int argc, char **argv, GError **error)
{
	gboolean json = false;
	const GOptionEntry options[] = { JSON_OPTION(&json), { 0 } };

	return command_options(&argc, &argv, options, 0, error) && show(json, error);
}
DEFINE_COMMAND(cmd_node, .name = "node", .summary = "Show and check the striped NUMA node");

static bool check_rows(const char *option, int rows, GError **error)
{
	if (rows >= 1 && rows <= MAX_ROWS)
		return true;
	return bad_input(error, "%s: %d is not a number of rows; give 1 to %d", option, rows,
			 MAX_ROWS);
}

static bool cmd_node_stripe(int argc, char **argv, GError **error)
{
	struct stripe_request request = { G_MININT, LAYOUT_DEFAULT_GUARD_ROWS, DEFAULT_FENCE_ROWS };
	gboolean json = false;
	const GOptionEntry options[] = {
		{ "node", 0, 0, G_OPTION_ARG_INT, &request.node, "The node (default: the last)",
		  "N" },
		{ "guard-rows", 0, 0, G_OPTION_ARG_INT, &request.guard_rows,
		  "Guard rows between two safe rows (default 1)", "N" },
		{ "fence-rows", 0, 0, G_OPTION_ARG_INT, &request.fence_rows,
		  "Unused rows towards all other memory (default 4)", "N" },
		JSON_OPTION(&json),
		{ 0 },
	};
	int last;

	if (!command_options(&argc, &argv, options, 0, error) ||
	    !check_rows("--guard-rows", request.guard_rows, error) ||
	    !check_rows("--fence-rows", request.fence_rows, error))
		return false;
	last = node_last(error);
	if (last == NODE_NONE)
		return false;
	if (request.node == G_MININT)
		request.node = last;
	return node_stripe(&request, error) && show(json, error);
}
DEFINE_COMMAND(cmd_node_stripe, .name = "node stripe",
	       .summary = "Leave a NUMA node only safe rows, until the next boot");

static bool cmd_node_load(int argc, char **argv, GError **error)
{
	int node;

	if (!command_options(&argc, &argv, NULL, G_MAXINT, error))
		return false;
	if (argc < 2)
		return bad_input(error, "no file is named; give programs or libraries");
	node = node_find(error);
	if (node == NODE_NONE)
		return false;
	for (int i = 1; i < argc; i++) {
		g_autofree char *found = g_find_program_in_path(argv[i]);

		if (!found && !g_file_test(argv[i], G_FILE_TEST_IS_REGULAR))
			return bad_input(error, "%s: no such program or file; give its path",
					 argv[i]);
		if (!node_load_program(node, found ?: argv[i], error))
			return false;
	}
	return true;
}
DEFINE_COMMAND(cmd_node_load, .name = "node load", .arguments = "FILE...",
	       .summary = "Move programs and their libraries to the striped node");
