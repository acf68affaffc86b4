// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram map decode */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "core/file.h"
#include "core/json.h"
#include "core/size.h"
#include "map/load.h"

#define ADDRESSES_LIMIT (256 * MIB)

static bool read_address(const struct map *map, char *line, GArray *addresses, GError **error)
{
	uint64_t address, dram;

	line = g_strstrip(strsep(&line, "#"));
	if (!*line)
		return true;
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

	if (!command_options(&argc, &argv, options, 1, error) || !(map = map_load(spec, error)))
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
