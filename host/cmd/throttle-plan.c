// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/command.h"
#include "throttle/threat.h"

#define MAX_L3S 1024

static bool parse_vendor(const char *text, enum limit_vendor *vendor, GError **error)
{
	if (!text || (g_ascii_strcasecmp(text, "amd") && g_ascii_strcasecmp(text, "intel")))
		return bad_input(error, "--vendor: name the CPU's maker, amd or intel");
	*vendor = g_ascii_strcasecmp(text, "amd") ? LIMIT_INTEL : LIMIT_AMD;
	return true;
}

static bool report(const struct limit_plan *plan, bool json, GError **error)
{
	g_autoptr(json_object) object = json_object_new_object();
	g_autofree char *shortfall = limit_shortfall(plan);

	limit_add_json(plan, object);
	if (json)
		json_print(object);
	else
		limit_print(plan);
	return !shortfall || refuse(error, "no limit is sufficient: %s", shortfall);
}

static bool cmd_throttle_plan(int argc, char **argv, GError **error)
{
	g_autoptr(GArray) options = g_array_new(true, true, sizeof(GOptionEntry));
	g_autofree char *maker = NULL, *l3_text = NULL, *config = NULL;
	g_auto(ThreatWords) words = { 0 };
	gboolean json = false;
	const GOptionEntry ours[] = {
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &config,
		  "Start from the figures in a throttle.conf", "FILE" },
		{ "vendor", 0, 0, G_OPTION_ARG_FILENAME, &maker, "The CPU's maker", "amd|intel" },
		{ "l3-domains", 0, 0, G_OPTION_ARG_FILENAME, &l3_text,
		  "The L3 caches that the tenant can run under (default 1)", "N" },
		JSON_OPTION(&json),
	};
	struct threat threat = { 0 };
	enum limit_vendor vendor;
	struct limit_plan plan;
	unsigned int l3s = 1;

	threat_add_options(&words, options);
	g_array_append_vals(options, ours, G_N_ELEMENTS(ours));
	if (!command_options(&argc, &argv, (GOptionEntry *)options->data, 0, error) ||
	    !parse_vendor(maker, &vendor, error) ||
	    !threat_count("l3-domains", l3_text, MAX_L3S, &l3s, error) ||
	    (config && !threat_read(config, &threat, error)) ||
	    !threat_resolve(&threat, &words, error))
		return false;
	plan = limit_plan(vendor, &threat, l3s);
	return report(&plan, json, error);
}

DEFINE_COMMAND(cmd_throttle_plan, .name = "throttle plan",
	       .summary = "Work out, offline, the bandwidth limit that stops hammering");
