// SPDX-License-Identifier: GPL-2.0-or-later
#include "map/load.h"
#include "pool/growth.h"

/* Adds the @bytes of whole rows that lie below @lowest, the first extent of its node. */
static bool add_rows_below(GArray *pool, const struct map *map,
			   const struct zebram_pool_extent *lowest, uint64_t bytes)
{
	uint64_t rows = bytes / map_row_bytes(map), dram, row;
	struct extent_list added = { 0 };
	bool enough;

	if (!map_to_dram(map, lowest->start, &dram))
		return false;
	row = map_row_of(map, dram);
	if (rows > row)
		return false;
	/* The pool may have only a part of its lowest row, and would get the rest. */
	if (extent_list_add_rows(&added, map, row - rows, row + 1))
		g_error("out of memory for a list of extents");
	for (const struct extent *at = added.at; at < added.at + added.count; at++) {
		struct zebram_pool_extent extent = { at->start, at->bytes, lowest->node };

		g_array_append_val(pool, extent);
	}
	enough = extent_list_bytes(&added) >= rows * map_row_bytes(map);
	extent_list_free(&added);
	return enough;
}

GArray *growth_imagine(const struct snapshot *snapshot, const struct map *map, uint64_t bytes)
{
	const struct zebram_pool_extent *extents = (const void *)snapshot->pool->data;
	g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) pool = g_array_copy(snapshot->pool);

	for (unsigned int i = 0; i < snapshot->pool->len; i++) {
		unsigned __int128 share = bytes - snapshot->pool_bytes;

		if (!g_hash_table_add(nodes, GINT_TO_POINTER(extents[i].node)))
			continue;
		share *= snapshot_pool_bytes_on(snapshot, extents[i].node);
		if (!add_rows_below(pool, map, &extents[i], share / snapshot->pool_bytes))
			return NULL;
	}
	return g_steal_pointer(&pool);
}
