// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram map list, show, import, decode, detect, registers, firmware and accept */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/command.h"
#include "core/file.h"
#include "core/json.h"
#include "core/size.h"
#include "map/detect.h"
#include "map/facts.h"
#include "map/load.h"
#include "map/registers.h"
#include "pool/config.h"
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

/* Prints the map as a profile. */
static bool print_profile(const struct map *map, GError **error)
{
	char *text = map_write(map);

	if (!text)
		return refuse(error, "out of memory");
	fputs(text, stdout);
	free(text);
	if (map->row_span)
		printf("# For fenced domains only; %d fence rows take %s\n",
		       LAYOUT_DEFAULT_FENCE_ROWS,
		       human(map_fence(map, LAYOUT_DEFAULT_FENCE_ROWS) * map_row_bytes(map)));
	else
		printf("# Up to %s, in rows of %s across all banks; views: %u\n",
		       human(map_dram_bytes(map)), human(map_row_bytes(map)), map->views.count);
	return true;
}

static bool show(const struct map *map, bool json, GError **error)
{
	g_autoptr(json_object) report = json_object_new_object();
	json_object *views;

	if (!json)
		return print_profile(map, error);

	report_summary(report, map);
	json_set_text(report, "board", map_board_name(map->board));
	json_set_number(report, "hole", map->hole);
	json_set_number(report, "top", map->top);
	json_set_number(report, "offset", map->offset);
	json_set_number(report, "coupled", map->coupled);
	json_set_number(report, "guard_rows", map_guard_rows(map, LAYOUT_DEFAULT_GUARD_ROWS));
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
	return true;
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
	return show(map, json, error);
}
DEFINE_COMMAND(cmd_map_show, .name = "map show", .arguments = "MAP",
	       .summary = "Print a DRAM map as a profile");

static bool cmd_map_import(int argc, char **argv, GError **error)
{
	g_autofree char *rows = NULL, *spec = NULL;
	const char *path;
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
	path = argc > 1 ? argv[1] : "-";
	if (rows)
		spec = g_strconcat(path, ",row=", g_strdelimit(rows, ",", ' '), NULL);
	else
		spec = g_strdup(path);
	map = map_load(spec, error);
	if (!map)
		return false;
	if (rows && map->pieces && !map->coupled)
		notice("--row-bits %s: not the top address bits in rising order; check that the lowest comes first",
		       rows);
	if (map->partial)
		notice("%s: " MAP_PARTIAL_WARNING, file_title(spec));
	return show(map, json, error);
}
DEFINE_COMMAND(cmd_map_import, .name = "map import", .arguments = "[FILE]",
	       .summary = "Turn another tool's map into a profile");

#define ADDRESSES_LIMIT (256 * MIB)

/* Tools pad hexadecimal addresses with zeros, and one that ends in B or E would pass for a size. */
static bool looks_hexadecimal(const char *word)
{
	if (word[0] == '0' && g_ascii_isdigit(word[1]))
		return true;
	return !word[strspn(word, G_CSET_DIGITS "abcdefABCDEF")] &&
	       word[strspn(word, G_CSET_DIGITS)];
}

static bool read_address(const struct map *map, char *line, GArray *addresses, GError **error)
{
	uint64_t address, dram;

	line = g_strstrip(strsep(&line, "#"));
	if (!*line)
		return true;
	if (looks_hexadecimal(line))
		return bad_input(
			error,
			"'%.40s' is not an address in plain decimal, and may be hexadecimal; put 0x before it, or write it in decimal without leading zeros",
			line);
	if (!size_parse("", line, &address, NULL))
		return bad_input(
			error, "'%.40s' is not an address; give one a line, in decimal or with 0x",
			line);
	if (!map_to_dram(map, address, &dram))
		return bad_input(
			error,
			"%s is not DRAM in this map; check the address, and the map's hole, top or offset",
			line);
	g_array_append_val(addresses, address);
	return true;
}

/* All are read before any is printed, so that bad input leaves no half of a table. */
static bool read_addresses(const struct map *map, const char *path, GArray *addresses,
			   GError **error)
{
	g_autoptr(GString) text = file_read_text(path, ADDRESSES_LIMIT, error);
	char *rest = text ? text->str : NULL;

	for (size_t number = 1; rest; number++)
		if (!read_address(map, strsep(&rest, "\n"), addresses, error)) {
			g_prefix_error(error, "%s:%zu: ", file_title(path), number);
			return false;
		}
	return text;
}

/* A table knows only its group, which stands for the channel, and the row. */
static bool is_known(const struct map *map, enum map_field field)
{
	return !map->run_count || field == MAP_CHANNEL || field == MAP_ROW;
}

static void print_address(const struct map *map, uint64_t address, bool json)
{
	union map_coords coords;

	map_decode(map, address, &coords);
	map_apply_remaps(map, &coords);
	printf(json ? "\n{\"addr\":%" PRIu64 : "0x%" PRIx64, address);
	for (int field = 0; field < MAP_FIELDS; field++) {
		putchar(',');
		if (json)
			printf("\"%s\":", map_field_name(field));
		if (is_known(map, field))
			printf("%u", coords.field[field]);
		else if (json)
			fputs("null", stdout);
	}
	putchar(json ? '}' : '\n');
}

static bool cmd_map_decode(int argc, char **argv, GError **error)
{
	g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
	g_autofree struct map *map = NULL;
	g_autofree char *spec = NULL;
	gboolean json = false;
	const GOptionEntry options[] = { MAP_OPTION(&spec), JSON_OPTION(&json), { 0 } };

	if (!command_options(&argc, &argv, options, 1, error))
		return false;
	map = map_load(spec, error);
	if (!map)
		return false;
	if (map->row_span)
		return refuse(error,
			      "%s: a stated map knows no row numbers; decode with a measured map",
			      spec);
	if (!read_addresses(map, argc > 1 ? argv[1] : "-", addresses, error))
		return false;
	fputs(json ? "{\"addresses\":[" : "addr,channel,dimm,rank,bank,row,column\n", stdout);
	for (size_t i = 0; i < addresses->len; i++) {
		if (json && i)
			putchar(',');
		print_address(map, g_array_index(addresses, uint64_t, i), json);
	}
	if (json)
		puts("]}");
	return true;
}
DEFINE_COMMAND(cmd_map_decode, .name = "map decode", .arguments = "--map MAP [FILE]",
	       .summary = "Decode physical addresses, one a line, to DRAM coordinates");

static void print_proposal_text(const Facts *facts, const char *board, const char *spec,
				const GPtrArray *doubts)
{
	printf("%-12s %s (family %#x, model %#x)\n", "cpu", facts->cpu_name, facts->family,
	       facts->model);
	for (unsigned int i = 0; i < facts->dimms->len; i++) {
		const struct dimm *dimm = &g_array_index(facts->dimms, struct dimm, i);

		printf("%-12s %s: %s, ranks %u, %s\n", "dimm", dimm->slot, human(dimm->bytes),
		       dimm->ranks, dimm->model);
	}
	if (!facts->registers.count)
		printf("%-12s %s\n", "board", board ?: "unknown");
	printf("%-12s %s\n", "map", spec ?: "none");
	for (unsigned int i = 0; i < doubts->len; i++)
		printf("%-12s %s\n", "unconfirmed", (char *)doubts->pdata[i]);
	if (spec)
		printf("\nTo use it: zebram pool reserve --map %s --size SIZE --save\n", spec);
}

static void print_proposal_json(const Facts *facts, const char *board, const char *spec,
				const GPtrArray *doubts)
{
	g_autoptr(json_object) report = json_object_new_object();
	g_autofree char *fingerprint = fingerprint_of(facts);
	json_object *dimms, *unconfirmed;

	json_set_text(report, "map", spec);
	json_set_text(report, "board", board);
	json_set_text(report, "cpu", facts->cpu_name);
	json_set_bool(report, "virtual", facts->virtual);
	json_set_text(report, "fingerprint", fingerprint);
	dimms = json_set_array(report, "dimms");
	for (unsigned int i = 0; i < facts->dimms->len; i++) {
		const struct dimm *dimm = &g_array_index(facts->dimms, struct dimm, i);
		json_object *entry = json_append_object(dimms);

		json_set_text(entry, "slot", dimm->slot);
		json_set_text(entry, "model", dimm->model);
		json_set_number(entry, "bytes", dimm->bytes);
		json_set_number(entry, "ranks", dimm->ranks);
	}
	unconfirmed = json_set_array(report, "unconfirmed");
	for (unsigned int i = 0; i < doubts->len; i++)
		json_append_text(unconfirmed, doubts->pdata[i]);
	json_print(report);
}

/* This only proposes a map. What goes into host.conf is the operator's choice. */
static bool cmd_map_detect(int argc, char **argv, GError **error)
{
	g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *root = NULL, *board = NULL, *spec = NULL;
	g_autoptr(Facts) facts = NULL;
	gboolean json = false;
	const GOptionEntry options[] = {
		{ "root", 0, 0, G_OPTION_ARG_FILENAME, &root,
		  "Read a copy of another host's /proc and /sys", "FOLDER" },
		JSON_OPTION(&json),
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	if (!root)
		registers_load_module();
	facts = facts_read(root ?: "/");
	if (!*facts->vendor)
		return bad_input(
			error,
			"%s: its proc/cpuinfo names no x86 CPU; give the folder that holds proc and sys",
			root ?: "/");
	if (facts->virtual)
		notice(FACTS_VM_WARNING);
	board = detect_board(facts, doubts);
	spec = detect_map(facts, board, doubts, error);
	if (!spec)
		detect_add_way(facts, board, *error);
	if (json)
		print_proposal_json(facts, board, spec, doubts);
	else
		print_proposal_text(facts, board, spec, doubts);
	return spec;
}
DEFINE_COMMAND(cmd_map_detect, .name = "map detect",
	       .summary = "Propose a map for this host, and say what is unconfirmed");

static Facts *registers_of_copy(const char *root, GError **error)
{
	g_autoptr(Facts) facts = facts_read(root);

	if (facts->registers.count)
		return g_steal_pointer(&facts);
	(void)refuse(error, "%s: %s", root, facts->no_registers);
	return NULL;
}

/* This prints even a configuration that the decoder refuses, so that it can be studied. */
static bool cmd_map_registers(int argc, char **argv, GError **error)
{
	g_autofree char *root = NULL;
	g_autoptr(Facts) facts = NULL;
	gboolean json = false;
	const GOptionEntry options[] = {
		{ "root", 0, 0, G_OPTION_ARG_FILENAME, &root,
		  "Read a copy of another host's /proc and /sys", "FOLDER" },
		JSON_OPTION(&json),
		{ 0 },
	};
	char *text;

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	facts = root ? registers_of_copy(root, error) : registers_of_host(error);
	if (!facts)
		return false;
	text = dump_write(&facts->registers, "zebram " ZEBRAM_VERSION, facts->cpu_name);
	if (!text)
		return refuse(error, "out of memory");
	puts(text);
	free(text);
	return true;
}
DEFINE_COMMAND(cmd_map_registers, .name = "map registers",
	       .summary = "Print the memory controller's registers as JSON, which is a MAP");

static bool cmd_map_firmware(int argc, char **argv, GError **error)
{
	uint64_t step_bytes = 0;
	struct plan_accounts accounts;
	struct map map = { 0 };
	g_autofree char *step = NULL;
	const GOptionEntry options[] = {
		{ "step", 0, 0, G_OPTION_ARG_FILENAME, &step,
		  "Rely on no pattern, and ask at every SIZE; 4K asks about every page", "SIZE" },
		{ 0 },
	};
	bool good;

	if (!command_options(&argc, &argv, options, 0, error) ||
	    (step && !size_parse("--step", step, &step_bytes, error)))
		return false;
	if ((step && !step_bytes) || step_bytes % FRAME_BYTES || step_bytes > GIB)
		return bad_input(error, "--step %s: out of range; give a multiple of 4K, up to 1G",
				 step);
	good = firmware_read_map(step_bytes, &map, &accounts, error) && print_profile(&map, error);
	if (good)
		notice("%s of %s lie in whole rows, which a pool can use", human(accounts.free),
		       human(accounts.pool));
	map_release(&map);
	return good;
}
DEFINE_COMMAND(cmd_map_firmware, .name = "map firmware",
	       .summary = "Print a map of this Xeon server, as its firmware decodes it");

static bool cmd_map_accept(int argc, char **argv, GError **error)
{
	const struct config_changes changes = { .accept = true };
	g_autoptr(Config) config = NULL;
	g_autofree char *path = NULL;
	const GOptionEntry options[] = {
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &path, "In place of " CONFIG_PATH,
		  "FILE" },
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	config = config_load_changed(path ?: CONFIG_PATH, &changes, error);
	if (!config || !config_save(path ?: CONFIG_PATH, config, error))
		return false;
	printf("%s is now bound to this host: %s\n", config->map_spec, config->fingerprint);
	return true;
}
DEFINE_COMMAND(cmd_map_accept, .name = "map accept",
	       .summary = "Confirm that the configured map fits this host as it is now");
