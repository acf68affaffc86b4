// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/idset.h"
#include "core/size.h"
#include "map/load.h"
#include "pool/device.h"
#include "pool/reserve.h"
#include "pool/shrink.h"

/* Shares are rounded to blocks, which keeps edges few, but by no more than an eighth. */
#define MAX_UNIT (128 * MIB)
#define MIN_UNITS_A_NODE 4

static char *read_attribute(const char *sysfs, const char *node, const char *name)
{
	g_autofree char *path = g_build_filename(sysfs, node, name, NULL);

	return file_read_value(path);
}

/* The memory of the node in folder @name; 0 if no VM could run there. */
static uint64_t usable_bytes(const char *sysfs, const char *name)
{
	g_autofree char *cpus = read_attribute(sysfs, name, "cpulist");
	g_autofree char *memory = read_attribute(sysfs, name, "meminfo");
	const char *total = memory ? strstr(memory, "MemTotal:") : NULL;

	if (!cpus || !g_ascii_isdigit(*cpus) || !total)
		return 0;
	return g_ascii_strtoull(total + strlen("MemTotal:"), NULL, 10) * KIB;
}

static int by_node(const void *a, const void *b)
{
	return ((const struct node_share *)a)->node - ((const struct node_share *)b)->node;
}

/* Each usable node, with all of its memory as its share. */
static GArray *list_nodes(const char *sysfs)
{
	GArray *nodes = g_array_new(false, false, sizeof(struct node_share));
	g_autoptr(GDir) folder = g_dir_open(sysfs, 0, NULL);
	const char *name;
	unsigned int number;

	while (folder && (name = g_dir_read_name(folder))) {
		struct node_share node;

		if (!g_str_has_prefix(name, "node") ||
		    !number_parse(name + strlen("node"), 0, INT16_MAX, &number))
			continue;
		node = (struct node_share){ number, usable_bytes(sysfs, name) };
		if (node.bytes)
			g_array_append_val(nodes, node);
	}
	g_array_sort(nodes, by_node);
	return nodes;
}

GArray *spread_over_nodes(const char *sysfs, uint64_t bytes)
{
	GArray *nodes = list_nodes(sysfs);
	uint64_t memory = 0, unit = MAX_UNIT;

	if (nodes->len < 2)
		return g_array_set_size(nodes, 0);
	while (unit > ZEBRAM_MIN_BLOCK && unit * MIN_UNITS_A_NODE > bytes / nodes->len)
		unit /= 2;
	for (unsigned int i = 0; i < nodes->len; i++)
		memory += g_array_index(nodes, struct node_share, i).bytes;
	/* Each takes its part of what is left, so that rounding does not pile up. */
	for (unsigned int i = 0; memory; i++) {
		struct node_share *node = &g_array_index(nodes, struct node_share, i);
		uint64_t exact = (unsigned __int128)bytes * node->bytes / memory;

		memory -= node->bytes;
		node->bytes = memory ? MIN(bytes, (exact + unit / 2) / unit * unit) : bytes;
		bytes -= node->bytes;
	}
	return nodes;
}

/* On a Xeon, 16 rows are the fewest that lie together. */
#define LEAST_ROWS_A_STEP 16
#define MOST_ROWS_A_STEP 4096

/* Every edge of the pool costs fence rows, so large blocks go first. */
static const uint64_t block_sizes[] = { 128 * MIB, 32 * MIB, 8 * MIB, ZEBRAM_MIN_BLOCK };

/* Claims up to *@missing bytes from the sorted @places on @node, highest first. */
static bool claim(int device, const struct extent_list *places, int node, uint64_t *missing,
		  GError **error)
{
	for (size_t size = 0; size < G_N_ELEMENTS(block_sizes); size++)
		for (size_t i = places->count; i--;) {
			struct zebram_claim request = {
				.start = places->at[i].start,
				.end = places->at[i].start + places->at[i].bytes,
				.block = block_sizes[size],
				.bytes = *missing,
				.node = node,
			};

			if (ioctl(device, ZEBRAM_POOL_CLAIM, &request))
				return device_failed("claim memory", error);
			*missing -= request.claimed;
		}
	return true;
}

static uint64_t whole_blocks(uint64_t bytes)
{
	return (bytes + ZEBRAM_MIN_BLOCK - 1) & -ZEBRAM_MIN_BLOCK;
}

/* Rounds each extent outwards to whole blocks. */
static void widen_to_blocks(struct extent_list *places)
{
	for (struct extent *place = places->at; place < places->at + places->count; place++) {
		uint64_t end = whole_blocks(place->start + place->bytes);

		place->start &= -ZEBRAM_MIN_BLOCK;
		place->bytes = end - place->start;
	}
	extent_list_normalize(places);
}

/*
 * Claims whole rows, from the highest down. The top of memory would not do: a
 * coupled row has its other half far below, and a small DIMM there has only
 * short rows, and a domain can use neither. Each step takes no more rows than
 * are missing, so that it does not spend the rest on one half of them.
 */
static bool claim_rows(int device, const struct map *map, int node, uint64_t *missing,
		       GError **error)
{
	for (uint32_t end = map_rows(map), first; end && *missing; end = first) {
		uint64_t rows =
			CLAMP(*missing / map_row_bytes(map), LEAST_ROWS_A_STEP, MOST_ROWS_A_STEP);
		struct extent_list places = { 0 };
		bool good;

		first = end - MIN(end, rows - rows % LEAST_ROWS_A_STEP);
		if (extent_list_add_rows(&places, map, first, end))
			g_error("out of memory for a list of extents");
		widen_to_blocks(&places);
		good = claim(device, &places, node, missing, error);
		extent_list_free(&places);
		if (!good)
			return false;
	}
	return true;
}

/* Claims up to *@missing bytes on @node, of the memory that @map describes. */
static bool claim_dram(int device, const struct map *map, int node, uint64_t *missing,
		       GError **error)
{
	struct extent_list dram = { 0 };
	bool good;

	if (map->coupled || map->registers)
		return claim_rows(device, map, node, missing, error);
	for (unsigned int i = 0; i < map->span_count; i++)
		extents_add(&dram, map->spans[i].phys, map->spans[i].bytes);
	extent_list_normalize(&dram);
	good = claim(device, &dram, node, missing, error);
	extent_list_free(&dram);
	return good;
}

/* Brings each node up to its share of a pool of @wanted bytes, as far as *@missing goes. */
static bool claim_shares(int device, const struct map *map, const struct snapshot *before,
			 uint64_t wanted, uint64_t *missing, GError **error)
{
	g_autoptr(GArray) shares = spread_over_nodes(SPREAD_SYSFS, wanted);

	for (unsigned int i = 0; i < shares->len; i++) {
		const struct node_share *share = &g_array_index(shares, struct node_share, i);
		uint64_t held = MIN(share->bytes, snapshot_pool_bytes_on(before, share->node));
		uint64_t asked = MIN(*missing, whole_blocks(share->bytes - held)), left = asked;

		if (!claim_dram(device, map, share->node, &left, error))
			return false;
		if (left)
			notice("node %d lacks %s of its share of the pool; trying the other nodes",
			       share->node, human(left));
		*missing -= asked - left;
	}
	return true;
}

static bool reserve_size(int device, const struct config *config, const struct snapshot *before,
			 GError **error)
{
	uint64_t wanted = config->pool_bytes, missing;
	uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * FRAME_BYTES;

	if (before->pool_bytes >= wanted)
		return true;
	if (wanted >= installed)
		return refuse(error, "pool of %s: the host has only %s; give a smaller size",
			      human(wanted), human(installed));
	/* The pool may have lost single frames that failed, but it can grow only by whole blocks. */
	missing = whole_blocks(wanted - before->pool_bytes);
	if (!claim_shares(device, config->map, before, wanted, &missing, error) ||
	    !claim_dram(device, config->map, ZEBRAM_ANY_NODE, &missing, error))
		return false;
	if (!missing)
		return true;
	if (!before->pool_bytes && ioctl(device, ZEBRAM_POOL_RELEASE))
		return device_failed("release the pool", error);
	return refuse(
		error,
		"pool of %s: the kernel could vacate only %s of the memory that the map describes%s; give a smaller size, or claim at boot with 'systemctl enable zebram-pool'",
		human(wanted), human(wanted - MIN(missing, wanted)),
		before->pool_bytes ? ", which the pool keeps" : "");
}

static uint64_t pool_bytes_within(const struct snapshot *snapshot, const struct extent *range)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < snapshot->pool->len; i++) {
		const struct zebram_pool_extent *have =
			&g_array_index(snapshot->pool, struct zebram_pool_extent, i);
		uint64_t start = MAX(have->start, range->start);
		uint64_t end = MIN(have->start + have->bytes, range->start + range->bytes);

		bytes += end > start ? end - start : 0;
	}
	return bytes;
}

static bool reserve_ranges(int device, const struct extent_list *ranges,
			   const struct snapshot *before, GError **error)
{
	uint64_t wanted = extent_list_bytes(ranges), missing = wanted;

	for (size_t i = 0; i < ranges->count; i++)
		missing -= pool_bytes_within(before, &ranges->at[i]);
	if (!claim(device, ranges, ZEBRAM_ANY_NODE, &missing, error))
		return false;
	if (missing == wanted)
		return refuse(
			error,
			"pool ranges: the kernel could vacate none of them; choose System RAM from /proc/iomem, or give a size");
	if (missing)
		notice("%s of the pool's ranges is in use or not RAM, and stays the host's",
		       human(missing));
	return true;
}

static bool grow(int device, const struct config *config, const struct snapshot *before,
		 GError **error)
{
	if (config->pool_bytes)
		return reserve_size(device, config, before, error);
	return reserve_ranges(device, &config->pool_ranges, before, error);
}

static bool give_back(int device, const struct extent_list *leaving, GError **error)
{
	if (leaving->count && !device_check_current(device, error))
		return false;
	for (size_t i = 0; i < leaving->count; i++) {
		struct zebram_extent extent = { leaving->at[i].start, leaving->at[i].bytes };

		if (ioctl(device, ZEBRAM_POOL_SHRINK, &extent))
			return device_failed("give memory back", error);
	}
	return true;
}

/* New ranges can both add and remove. The memory leaves last, once nothing else can fail. */
static bool resize(int device, const struct config *config, struct snapshot *before,
		   struct pool_change *change, GError **error)
{
	g_autoptr(GArray) shares = spread_over_nodes(SPREAD_SYSFS, config->pool_bytes);
	struct extent_list leaving = { 0 };
	bool good;

	good = shrink_plan(before, config, shares, &leaving, error);
	if (good)
		good = grow(device, config, before, error);
	if (good)
		good = give_back(device, &leaving, error);
	change->returned_bytes = extent_list_bytes(&leaving);
	extent_list_free(&leaving);
	return good;
}

bool pool_reserve(const struct config *config, struct pool_change *change, GError **error)
{
	g_autoptr(Snapshot) before = NULL;
	g_autoptr(Snapshot) after = NULL;
	AUTO_CLOSE int device = -1;

	if (!config_check_host(config, error))
		return false;
	/* The lock lasts until we return, so nobody plans a domain beside memory that leaves. */
	device = device_open(LOCK_EX, error);
	if (device < 0)
		return false;
	before = snapshot_read(device, error);
	if (!before || !snapshot_check_map(before, config->map_identity, error))
		return false;
	if (!resize(device, config, before, change, error))
		return false;
	after = snapshot_read(device, error);
	if (!after)
		return false;
	change->claimed_bytes = after->pool_bytes + change->returned_bytes - before->pool_bytes;
	return true;
}

/* A start that is killed halfway can leave a table store that no VM has ever used. */
static void destroy_unused_stores(int device)
{
	g_autoptr(Snapshot) snapshot = snapshot_read(device, NULL);

	for (unsigned int i = 0; snapshot && i < snapshot->stores->len; i++) {
		const struct domain *store = snapshot->stores->pdata[i];

		if (!store->dying && !store->open_files)
			device_destroy(device, store->name);
	}
}

bool pool_release(GError **error)
{
	AUTO_CLOSE int device = -1;

	device = device_open(LOCK_EX, error);
	if (device < 0)
		return false;
	destroy_unused_stores(device);
	if (!ioctl(device, ZEBRAM_POOL_RELEASE))
		return true;
	if (errno == EBUSY)
		return refuse(
			error,
			"the pool still holds domains and their fences; stop or destroy those in 'zebram domain list' first");
	return device_failed("release the pool", error);
}
