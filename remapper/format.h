/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Maps as text: our profile format, other tools' formats, and the built-in profiles. */
#ifndef ZEBRAM_REMAPPER_FORMAT_H
#define ZEBRAM_REMAPPER_FORMAT_H

#include "remapper/map.h"

#define MAP_STATED "stated"
#define MAP_REGISTERS "registers"

struct dump;

/* Reads @text in any known format, found from its content, into a map for map_release(). */
int map_read(struct map *map, const char *text, struct remap_error *error);

/* Applies "hole=0xdf200000,top=16G" and the like; docs/reference/maps.md lists them. */
int map_set_parameters(struct map *map, const char *parameters, struct remap_error *error);

/* Both at once, for a file that is no map without its @parameters. They may be NULL. */
int map_read_with(struct map *map, const char *text, const char *parameters,
		  struct remap_error *error);

/* Decodes a memory controller's registers. @parameters may be NULL. */
int map_from_dump(struct map *map, const struct dump *dump, const char *parameters,
		  struct remap_error *error);

/* Makes a map of @parameters alone, among them "row-span=2M". */
int map_state(struct map *map, const char *parameters, struct remap_error *error);

/* The map in the profile format, to be given to free(). NULL if memory ran out. */
char *map_write(const struct map *map);

struct map_profile {
	const char *name;
	const char *text; /* for map_read() */
};

/* Sorted by name, and ended by an entry without one. */
extern const struct map_profile map_profiles[];

/* By name or alias, in any letter case. NULL if there is none. */
const struct map_profile *map_find_profile(const char *name);

#endif
