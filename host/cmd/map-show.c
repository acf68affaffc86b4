// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram map list, show and import */
#include <inttypes.h>
#include <stdio.h>

#include "cmd/command.h"
#include "core/file.h"
#include "core/json.h"
#include "core/size.h"
#include "map/load.h"
#include "remapper/format.h"

static void set_optional(json_object *object, const char *key, const char *text)
{
	json_set_text(object, key, *text ? text : NULL);
}

static void report_summary(json_object *object, const struct map *map)
{
	set_optional(object, "name", map->name);
	set_optional(object, "description", map->description);
	set_optional(object, "source", map->source);
	set_optional(object, "confidence", map->confidence);
	json_set_number(object, "bytes", map_dram_bytes(map));
	json_set_number(object, "row_bytes", map_row_bytes(map));
}

static bool cmd_map_list(int argc, char **argv, GError **error)
{
	g_autoptr(json_object) report = json_object_new_object();
	json_object *profiles = json_set_array(report, "profiles");
	gboolean json = false;
	const GOptionEntry options[] = { JSON_OPTION(&json), { 0 } };

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	if (!json)
		printf("%-28s %-8s %s\n", "NAME", "UP TO", "PLATFORM");
	for (const struct map_profile *profile = map_profiles; profile->name; profile++) {
		g_autofree struct map *map = map_load(profile->name, error);

		if (!map)
			return false;
		if (json)
			report_summary(json_append_object(profiles), map);
		else
			printf("%-28s %-8s %s\n", map->name, human(map_dram_bytes(map)),
			       map->description);
	}
	if (json)
		json_print(report);
	return true;
}
DEFINE_COMMAND(cmd_map_list, .name = "map list", .summary = "List the built-in DRAM maps");

static void report_functions(json_object *functions, const struct map *map)
{
	for (int field = 0; field < MAP_FIELDS; field++) {
		json_object *masks = json_set_array(functions, map_field_name(field));

		for (unsigned int i = 0; i < map->functions[field].bits; i++)
			json_object_array_add(
				masks, json_object_new_uint64(map->functions[field].masks[i]));
	}
}

static void show_json(const struct map *map)
{
	g_autoptr(json_object) report = json_object_new_object();
	json_object *views;

	report_summary(report, map);
	json_set_text(report, "board", map_board_name(map->board));
	json_set_number(report, "hole", map->hole);
	json_set_number(report, "top", map->top);
	json_set_number(report, "offset", map->offset);
	json_set_number(report, "coupled", map->coupled);
	json_set_bool(report, "partial", map->partial);
	if (map->row_span)
		json_set_number(report, "row_span", map->row_span);
	else if (map->run_count)
		json_set_number(report, "runs", map->run_count);
	else
		report_functions(json_set_object(report, "functions"), map);
	json_set_text(report, "remaps", map->remaps.count ? view_name(&map->remaps).text : NULL);
	views = json_set_array(report, "views");
	for (unsigned int i = 0; i < map->views.count; i++)
		json_append_text(views, view_name(&map->views.view[i]).text);
	json_print(report);
}

static bool cmd_map_show(int argc, char **argv, GError **error)
{
	g_autofree struct map *map = NULL;
	g_autofree char *spec = NULL;
	gboolean json = false;
	const GOptionEntry options[] = { MAP_OPTION(&spec), JSON_OPTION(&json), { 0 } };

	if (!command_options(&argc, &argv, options, 1, error))
		return false;
	if (spec && argc > 1)
		return bad_input(error, "both --map and '%s' name a map; give one", argv[1]);
	map = map_load(argc > 1 ? argv[1] : spec, error);
	if (!map)
		return false;
	if (!json)
		return map_print(map, error);
	show_json(map);
	return true;
}
DEFINE_COMMAND(cmd_map_show, .name = "map show", .arguments = "MAP",
	       .summary = "Print a DRAM map as a profile");

static bool cmd_map_import(int argc, char **argv, GError **error)
{
	g_autofree char *rows = NULL, *spec = NULL;
	g_autofree struct map *map = NULL;
	gboolean json = false;
	const GOptionEntry options[] = {
		{ "row-bits", 0, 0, G_OPTION_ARG_FILENAME, &rows,
		  "The address bits of the row, lowest first, where the file lacks them", "18-33" },
		JSON_OPTION(&json),
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 1, error))
		return false;
	spec = g_strconcat(argc > 1 ? argv[1] : "-", rows ? ",row=" : NULL,
			   rows ? g_strdelimit(rows, ",", ' ') : NULL, NULL);
	map = map_load(spec, error);
	if (!map)
		return false;
	if (rows && map->pieces && !map->coupled)
		notice("--row-bits %s: not the top address bits in rising order; check that the lowest comes first",
		       rows);
	if (map->partial)
		notice("%s: " MAP_PARTIAL_WARNING, file_title(spec));
	if (!json)
		return map_print(map, error);
	show_json(map);
	return true;
}
DEFINE_COMMAND(cmd_map_import, .name = "map import", .arguments = "[FILE]",
	       .summary = "Turn another tool's map into a profile");
