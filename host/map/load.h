/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The remapper as the host program uses it: maps by the names that users give, and extents. */
#ifndef ZEBRAM_MAP_LOAD_H
#define ZEBRAM_MAP_LOAD_H

#include "core/error.h"
#include "remapper/layout.h"

/*
 * @spec is a profile's name or a file in any known format, then any parameters:
 * "haswell-2ch-1dimm-2rank,hole=0xdf200000,top=16G". NULL is a usage error.
 * The map is one block, for g_autofree.
 */
struct map *map_load(const char *spec, GError **error);

/* As map_load(), for placing real memory: refuses a map that can be true of no host. */
struct map *map_load_for_host(const char *spec, GError **error);

#define MAP_PARTIAL_WARNING                                                                        \
	"the map describes only the low address bits of its host, so it cannot place real memory; give the row bits up to the top of memory, as in FILE,row=18-33"

/* Whether @spec stands for this host's own registers, which are read at each use. */
bool map_names_registers(const char *spec);

/* Whether @name means a profile, the stated map or the registers, and so no file. */
bool map_is_built_in(const char *name);

uint64_t map_dram_bytes(const struct map *map);

/* The physical address at which the map's DRAM ends. */
uint64_t map_phys_end(const struct map *map);

/* As extent_list_add(), but running out of memory is fatal, as it is in GLib. */
void extents_add(struct extent_list *list, uint64_t start, uint64_t bytes);
void extents_append(struct extent_list *list, const struct extent_list *more);

#endif
