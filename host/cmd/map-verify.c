// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "cmd/command.h"
#include "core/json.h"
#include "core/size.h"
#include "map/facts.h"
#include "map/load.h"
#include "pool/config.h"
#include "pool/probe.h"

static const char *const verdict_names[] = {
	[VERIFY_AGREES] = "agrees",
	[VERIFY_DISAGREES] = "disagrees",
	[VERIFY_INCONCLUSIVE] = "inconclusive",
};

static void print_text(const char *spec, const struct verify_result *result, uint64_t bytes)
{
	printf("%s: %s\n", spec, verdict_names[result->verdict]);
	printf("  %-10s %u confirmed and %u undecided, in %s of the pool\n", "boundaries",
	       result->boundaries, result->doubtful, human(bytes));
	printf("  %-10s %" PRId64 " ticks, with noise of %" PRId64 "\n", "conflict",
	       result->conflict, result->noise);
	printf("  %-10s %" PRIu64 " in %.1f s\n", "reads", result->reads, result->ns / 1e9);
}

static void print_json(const char *spec, const struct verify_result *result, uint64_t bytes)
{
	g_autoptr(json_object) report = json_object_new_object();

	json_set_text(report, "map", spec);
	json_set_text(report, "verdict", verdict_names[result->verdict]);
	json_set_text(report, "cause", *result->cause ? result->cause : NULL);
	json_set_number(report, "boundaries", result->boundaries);
	json_set_number(report, "undecided", result->doubtful);
	json_set_number(report, "bytes", bytes);
	json_set_number(report, "conflict_ticks", result->conflict);
	json_set_number(report, "noise_ticks", result->noise);
	json_set_number(report, "reads", result->reads);
	json_set_number(report, "milliseconds", result->ns / 1000000);
	json_print(report);
}

static bool verify(const char *spec, const struct map *map, bool json, GError **error)
{
	g_autoptr(Probe) probe = NULL;
	struct verify_result result;

	if (map->row_span)
		return refuse(
			error,
			"%s: a stated map does not say where rows begin, so timing cannot test it; see 'zebram map detect' for the way to a map that does",
			spec);
	probe = probe_open(map_row_bytes(map), error);
	if (!probe)
		return false;
	verify_map(map, &probe->frames, &probe->timer, g_random_int(), &result);
	if (json)
		print_json(spec, &result, extent_list_bytes(&probe->frames));
	else
		print_text(spec, &result, extent_list_bytes(&probe->frames));
	if (result.verdict != VERIFY_AGREES)
		return refuse(error, "%s: %s", verdict_names[result.verdict], result.cause);
	return true;
}

static bool cmd_map_verify(int argc, char **argv, GError **error)
{
	g_autofree struct map *other = NULL;
	g_autoptr(Config) config = NULL;
	g_autoptr(Facts) facts = NULL;
	g_autofree char *spec = NULL;
	gboolean json = false;
	const GOptionEntry options[] = {
		{ "map", 0, 0, G_OPTION_ARG_FILENAME, &spec,
		  "Test this map, in place of the one in " CONFIG_PATH, "MAP" },
		JSON_OPTION(&json),
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	/* Virtual rows are no excuse here: the DRAM behind them is someone else's. */
	facts = facts_read("/");
	if (facts->virtual)
		return refuse(error, FACTS_VM_WARNING);
	config = config_load(NULL, error);
	if (!config)
		return false;
	if (!spec)
		return verify(config->map_spec, config->map, json, error);
	other = map_load_for_host(spec, error);
	return other && verify(spec, other, json, error);
}
DEFINE_COMMAND(cmd_map_verify, .name = "map verify",
	       .summary = "Test the map against the timing of this host's DRAM");
