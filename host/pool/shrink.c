// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>

#include "core/size.h"
#include "map/load.h"
#include "pool/reserve.h"
#include "pool/shrink.h"
#include "remapper/isolation.h"

#define REMEDY                                                                                     \
	"stop a VM first, or use 'zebram pool config', whose change takes effect at the next boot"

/* The pool goes back in the blocks in which it came. One that has lost a frame has two parts. */
struct block {
	struct extent extent;
	uint64_t dram; /* its start, in the order of the rows */
	int node;
	bool held; /* it has a part of a domain or of a fence */
	bool leaves;
};

/* @rows has an enum plan_kind for each row. */
static bool is_held(const struct map *map, const uint8_t *rows, struct extent left)
{
	while (left.bytes) {
		uint64_t dram = 0;
		uint64_t bytes = MIN(left.bytes, map_to_dram(map, left.start, &dram));

		for (uint64_t row = map_row_of(map, dram); row * map_row_bytes(map) < dram + bytes;
		     row++)
			if (rows[row] == PLAN_FENCE)
				return true;
		left.start += bytes;
		left.bytes -= bytes;
	}
	return false;
}

/* The survey refuses a pool that the map does not describe, so is_held() can translate it all. */
static bool find_held(GArray *blocks, struct snapshot *snapshot, const struct map *map,
		      GError **error)
{
	g_autofree uint8_t *rows = g_new0(uint8_t, map_rows(map));
	struct remap_error why;

	/* The host asks for no fence of its own, so only those of the domains count. */
	if (plan_survey(snapshot_outline(snapshot, map), 0, rows, &why))
		return refuse(error, "%s", why.text);
	for (unsigned int i = 0; i < blocks->len; i++) {
		struct block *block = &g_array_index(blocks, struct block, i);

		block->held = is_held(map, rows, block->extent);
	}
	return true;
}

static GArray *list_blocks(const struct snapshot *snapshot)
{
	GArray *blocks = g_array_new(false, false, sizeof(struct block));

	for (unsigned int i = 0; i < snapshot->pool->len; i++) {
		const struct zebram_pool_extent *run =
			&g_array_index(snapshot->pool, struct zebram_pool_extent, i);
		uint64_t end = run->start + run->bytes;

		for (uint64_t at = run->start, next; at < end; at = next) {
			struct block block = { .node = run->node };

			next = MIN(end, (at / ZEBRAM_MIN_BLOCK + 1) * ZEBRAM_MIN_BLOCK);
			block.extent = (struct extent){ at, next - at };
			g_array_append_val(blocks, block);
		}
	}
	return blocks;
}

static int by_dram(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return (a->dram > b->dram) - (a->dram < b->dram);
}

/* Coupled rows must leave together. The top of memory has only one of each two. */
static void sort_by_rows(GArray *blocks, const struct map *map)
{
	for (unsigned int i = 0; i < blocks->len; i++) {
		struct block *block = &g_array_index(blocks, struct block, i);

		if (!map_to_dram(map, block->extent.start, &block->dram))
			block->dram = UINT64_MAX;
	}
	g_array_sort(blocks, by_dram);
}

/*
 * Lets up to @bytes of @node go, and returns how much that was. The planner fills the pool from
 * below, so taking from the top is the likeliest to leave it in one piece.
 */
static uint64_t take(GArray *blocks, int node, uint64_t bytes)
{
	uint64_t taken = 0;

	for (unsigned int i = blocks->len; i--;) {
		struct block *block = &g_array_index(blocks, struct block, i);

		if (block->held || block->leaves || block->extent.bytes > bytes - taken)
			continue;
		if (node != ZEBRAM_ANY_NODE && node != block->node)
			continue;
		block->leaves = true;
		taken += block->extent.bytes;
	}
	return taken;
}

static bool choose_for_size(GArray *blocks, const struct snapshot *snapshot, uint64_t wanted,
			    const GArray *shares, GError **error)
{
	uint64_t excess = snapshot->pool_bytes - wanted, least;

	for (unsigned int i = 0; i < shares->len; i++) {
		const struct node_share *share = &g_array_index(shares, struct node_share, i);
		uint64_t has = snapshot_pool_bytes_on(snapshot, share->node);

		if (has > share->bytes)
			excess -= take(blocks, share->node, MIN(excess, has - share->bytes));
	}
	excess -= take(blocks, ZEBRAM_ANY_NODE, excess);
	if (excess < ZEBRAM_MIN_BLOCK)
		return true;
	least = (wanted + excess) & -ZEBRAM_MIN_BLOCK;
	return refuse(error,
		      "pool of %s: the domains and their fences hold %" PRIu64
		      "M, so the pool stays as it is; give at least that size, " REMEDY,
		      human(wanted), least / MIB);
}

/* Ranges are aligned to blocks, so a block lies either inside one or outside all. */
static bool lies_in(const struct extent_list *ranges, const struct block *block)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (block->extent.start - ranges->at[i].start < ranges->at[i].bytes)
			return true;
	return false;
}

static bool choose_for_ranges(GArray *blocks, const struct extent_list *ranges, GError **error)
{
	for (unsigned int i = 0; i < blocks->len; i++) {
		struct block *block = &g_array_index(blocks, struct block, i);

		block->leaves = !lies_in(ranges, block);
		if (block->leaves && block->held)
			return refuse(
				error,
				"pool ranges: they leave out %#" PRIx64
				", which a domain or its fence holds, so the pool stays as it is; " REMEDY,
				block->extent.start);
	}
	return true;
}

/* Adds to @rest what @whole has and @part has not. Both are sorted. */
static void subtract(const struct extent_list *whole, const struct extent_list *part,
		     struct extent_list *rest)
{
	uint64_t at = 0;
	size_t next = 0;

	for (size_t i = 0; i < whole->count; i++) {
		uint64_t end = whole->at[i].start + whole->at[i].bytes;

		at = MAX(at, whole->at[i].start);
		for (; next < part->count && part->at[next].start < end; next++) {
			if (at < part->at[next].start)
				extents_add(rest, at, part->at[next].start - at);
			at = part->at[next].start + part->at[next].bytes;
		}
		if (at < end)
			extents_add(rest, at, end - at);
	}
}

bool shrink_check(struct snapshot *snapshot, const struct map *map,
		  const struct extent_list *leaving, GError **error)
{
	const struct layout *before = snapshot_layout(snapshot, map);
	struct layout after = { map, { 0 }, before->domains, before->domain_count };
	struct isolation_report report;
	bool good = true;
	int err;

	subtract(&before->pool, leaving, &after.pool);
	err = isolation_check(&after, ISOLATION_ALL, &report);
	if (err)
		good = refuse(error, "the smaller pool could not be checked: %s", strerror(-err));
	else if (report.total)
		good = refuse(
			error,
			"the checker rejects the smaller pool: %s; please report this as a bug",
			isolation_describe(&after, &report.first[0]).text);
	extent_list_free(&after.pool);
	return good;
}

bool shrink_plan(struct snapshot *snapshot, const struct config *config, const GArray *shares,
		 struct extent_list *leaving, GError **error)
{
	bool has_owners = snapshot->unowned_bytes < snapshot->pool_bytes;
	g_autoptr(GArray) blocks = NULL;
	bool chosen;

	if (snapshot->pool_bytes <= config->pool_bytes)
		return true;
	blocks = list_blocks(snapshot);
	/* Without owners the map may have changed, and need not describe the old pool. */
	if (has_owners && !find_held(blocks, snapshot, config->map, error))
		return false;
	if (config->map->coupled)
		sort_by_rows(blocks, config->map);
	if (config->pool_bytes)
		chosen = choose_for_size(blocks, snapshot, config->pool_bytes, shares, error);
	else
		chosen = choose_for_ranges(blocks, &config->pool_ranges, error);
	if (!chosen)
		return false;
	for (unsigned int i = 0; i < blocks->len; i++) {
		const struct block *block = &g_array_index(blocks, struct block, i);

		if (block->leaves)
			extents_add(leaving, block->extent.start, block->extent.bytes);
	}
	extent_list_normalize(leaving);
	if (!has_owners || !leaving->count)
		return true;
	return shrink_check(snapshot, config->map, leaving, error);
}
