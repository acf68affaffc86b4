// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "core/file.h"
#include "core/size.h"
#include "map/load.h"
#include "map/registers.h"
#include "remapper/format.h"

#define MAP_FILE_LIMIT (64 * MIB)

static bool is_file(const char *path)
{
	return !strcmp(path, "-") || g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Cuts @spec at the comma before its parameters, and returns them. A path may have commas too. */
static const char *cut_parameters(char *spec)
{
	char *first = strchr(spec, ',');

	if (is_file(spec))
		return NULL;
	for (char *comma = first; comma; comma = strchr(comma + 1, ',')) {
		*comma = 0;
		if (is_file(spec))
			return comma + 1;
		*comma = ',';
	}
	if (!first)
		return NULL;
	*first = 0;
	return first + 1;
}

static bool bad_map(const char *title, const struct remap_error *cause, GError **error)
{
	if (cause->line)
		return bad_input(error, "%s:%u: %s", title, cause->line, cause->text);
	return bad_input(error, "%s: %s", title, cause->text);
}

bool map_names_registers(const char *spec)
{
	size_t length = strcspn(spec, ",");

	return length == strlen(MAP_REGISTERS) && !g_ascii_strncasecmp(spec, MAP_REGISTERS, length);
}

bool map_is_built_in(const char *name)
{
	return map_find_profile(name) || !g_ascii_strcasecmp(name, MAP_STATED) ||
	       map_names_registers(name);
}

static bool read_registers(struct map *map, const char *parameters, GError **error)
{
	g_autoptr(Facts) facts = registers_of_host(error);
	struct remap_error cause;

	if (!facts)
		return false;
	if (map_from_dump(map, &facts->registers, parameters, &cause))
		return bad_map(MAP_REGISTERS, &cause, error);
	return true;
}

/* A profile wins over a file of the same name, so that the working directory cannot change it. */
static bool read_named(struct map *map, const char *name, const char *parameters, GError **error)
{
	const struct map_profile *profile = map_find_profile(name);
	g_autoptr(GString) file = NULL;
	struct remap_error cause;

	if (map_names_registers(name))
		return read_registers(map, parameters, error);
	if (!g_ascii_strcasecmp(name, MAP_STATED)) {
		if (map_state(map, parameters, &cause))
			return bad_map(name, &cause, error);
		return true;
	}
	if (!profile && !is_file(name) && !strchr(name, '/'))
		return bad_input(
			error, "%s: no such profile or file; `zebram map list` names the profiles",
			name);
	if (!profile && !(file = file_read_text(name, MAP_FILE_LIMIT, error)))
		return false;
	if (map_read_with(map, profile ? profile->text : file->str, parameters, &cause))
		return bad_map(file_title(name), &cause, error);
	return true;
}

struct map *map_load(const char *spec, GError **error)
{
	g_autofree char *name = g_strdup(spec);
	struct map map, *packed;

	if (!spec || !*spec) {
		(void)bad_input(error,
				"no map given; name a file, or a profile from `zebram map list`");
		return NULL;
	}
	if (!read_named(&map, name, cut_parameters(name), error))
		return NULL;
	packed = map_pack(&map);
	map_release(&map);
	if (!packed)
		(void)refuse(error, "%s: out of memory", spec);
	return packed;
}

/*
 * Controllers move a few row bits out of turn, but none is known to run them downwards. Tools
 * differ in which end of the list comes first, and the wrong end makes the wrong rows neighbours.
 */
static bool row_bits_fall(const struct map *map)
{
	const struct map_function *row = &map->functions[MAP_ROW];
	unsigned int falls = 0;

	for (unsigned int i = 1; i < row->bits; i++)
		falls += row->masks[i] < row->masks[i - 1];
	return falls > row->bits / 2;
}

static bool is_vendor(enum map_board board)
{
	return board == MAP_BOARD_INTEL || board == MAP_BOARD_AMD;
}

static bool fits_a_host(const char *spec, const struct map *map, GError **error)
{
	static const char *const additions[MAP_BOARDS] = {
		[MAP_BOARD_INTEL] = ",hole=END-OF-LOW-RAM,top=INSTALLED-BYTES",
		[MAP_BOARD_AMD] = ",offset=BYTES",
		[MAP_BOARD_UNKNOWN] =
			"Intel's ,hole=END-OF-LOW-RAM,top=INSTALLED-BYTES or AMD's ,offset=BYTES",
	};

	if (map->partial)
		return bad_input(error, "%s: " MAP_PARTIAL_WARNING, spec);
	if (row_bits_fall(map))
		return bad_input(
			error,
			"%s: the row bits are listed from the highest down; list the lowest first, as in 'row 17-32'",
			spec);
	if (is_vendor(map->board) && is_vendor(map->measured_on) && map->board != map->measured_on)
		return bad_input(
			error,
			"%s: the functions are for board=%s, and no memory controller on board=%s shares them; choose the map that 'zebram map detect' proposes",
			spec, map_board_name(map->measured_on), map_board_name(map->board));
	if (map_lacks_board(map))
		return bad_input(
			error,
			"%s: the map does not say where this board puts its memory; add %s as 'zebram map detect' shows, or ,board=flat if it moves none",
			spec, additions[map->board]);
	return true;
}

struct map *map_load_for_host(const char *spec, GError **error)
{
	g_autofree struct map *map = map_load(spec, error);

	if (!map || !fits_a_host(spec, map, error))
		return NULL;
	return g_steal_pointer(&map);
}

uint64_t map_dram_bytes(const struct map *map)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < map->span_count; i++)
		bytes += map->spans[i].bytes;
	return bytes;
}

uint64_t map_phys_end(const struct map *map)
{
	uint64_t end = 0;

	for (unsigned int i = 0; i < map->span_count; i++)
		end = MAX(end, map->spans[i].phys + map->spans[i].bytes);
	return end;
}

void extents_add(struct extent_list *list, uint64_t start, uint64_t bytes)
{
	if (extent_list_add(list, start, bytes))
		g_error("out of memory for a list of extents");
}

void extents_append(struct extent_list *list, const struct extent_list *more)
{
	for (size_t i = 0; i < more->count; i++)
		extents_add(list, more->at[i].start, more->at[i].bytes);
}
