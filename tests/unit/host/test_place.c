// SPDX-License-Identifier: GPL-2.0-or-later
/* From a request to the module's extents, on a made-up pool of two adjacent nodes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib/gstdio.h>

#include "core/size.h"
#include "map/load.h"
#include "pool/place.h"
#include "pool/reserve.h"

#define MAP "haswell-2ch-1dimm-2rank,board=flat"
#define NODE_BYTES (128 * MIB)
#define RAM ZEBRAM_REGION_GUEST

static const struct zebram_pool_extent two_nodes[] = {
	{ .start = GIB, .bytes = NODE_BYTES, .node = 0 },
	{ .start = GIB + NODE_BYTES, .bytes = NODE_BYTES, .node = 1 },
};

/* The checker has passed whatever this returns. */
static struct placement *place(const char *map_spec, const struct domain_request *request)
{
	g_autofree struct map *map = map_load_for_host(map_spec, NULL);
	g_autoptr(GArray) pool = g_array_new(false, false, sizeof(*two_nodes));
	g_autoptr(Snapshot) snapshot = NULL;
	g_autoptr(GError) error = NULL;
	struct placement *placement;

	g_array_append_vals(pool, two_nodes, G_N_ELEMENTS(two_nodes));
	snapshot = snapshot_new(pool);
	placement = place_domain(request, snapshot, map, &error);
	if (!placement)
		fail_msg("%s", error->message);
	return placement;
}

static const struct domain_file *file_named(const struct domain_request *request, const char *name)
{
	for (size_t i = 0; i < request->nr_files; i++)
		if (g_str_equal(request->files[i].name, name))
			return &request->files[i];
	return NULL;
}

static void check_file(const struct domain_file *file, const struct zebram_region *region,
		       const struct zebram_extent *extents)
{
	uint64_t bytes = 0;

	for (const struct zebram_extent *at = extents; at < extents + region->nr_extents; at++) {
		if (file->node != ZEBRAM_ANY_NODE)
			assert_in_range(at->start, two_nodes[file->node].start,
					two_nodes[file->node].start + NODE_BYTES - at->bytes);
		if (region->flags & ZEBRAM_REGION_HUGE)
			assert_int_equal((at->start | at->bytes) % ZEBRAM_HUGE_BYTES, 0);
		bytes += at->bytes;
	}
	assert_int_equal(bytes, file->bytes);
}

/* Checks each file's size, node and alignment, and returns the bytes that have huge pages. */
static uint64_t check_placement(const char *map_spec, const struct domain_request *request)
{
	g_autoptr(Placement) placement = place(map_spec, request);
	const struct zebram_region *region = (const void *)placement->regions->data;
	const struct zebram_extent *extents = (const void *)placement->extents->data;
	uint64_t huge_bytes = 0;
	size_t files = 0;

	for (unsigned int i = 0; i < placement->regions->len;
	     i++, extents += region++->nr_extents) {
		const struct domain_file *file = file_named(request, region->name);

		if (!file)
			continue;
		check_file(file, region, extents);
		huge_bytes += region->flags & ZEBRAM_REGION_HUGE ? file->bytes : 0;
		files++;
	}
	assert_int_equal(files, request->nr_files);
	return huge_bytes;
}

static void odd_files_do_not_spoil_huge_ones(void **state)
{
	struct domain_file files[] = {
		{ "odd", 9 * MIB, 0, RAM },   { ZEBRAM_AUX_FILE, 4 * MIB, 0, ZEBRAM_REGION_AUX },
		{ "even", 16 * MIB, 0, RAM }, { "small", MIB, 1, RAM },
		{ "far", 8 * MIB, 1, RAM },   { "anywhere", 6 * MIB, ZEBRAM_ANY_NODE, RAM },
		{ "swapd", 2 * MIB, 0 },
	};
	struct domain_request request = {
		.name = "vm",
		.policy = LAYOUT_FENCED,
		.fence_rows = 4,
		.files = files,
		.nr_files = G_N_ELEMENTS(files),
	};

	assert_int_equal(check_placement(MAP, &request), 30 * MIB);
	request.policy = LAYOUT_ZEBRA;
	request.guard_rows = 1;
	assert_int_equal(check_placement(MAP, &request), 0);
}

/* The node's lowest free rows follow the host's fence, in the middle of a huge page. */
static void scraps_go_to_the_files_that_have_small_pages(void **state)
{
	struct domain_file files[] = { { "odd", MIB - (1 + ZEBRAM_REPLACEMENT_FRAMES) * FRAME_BYTES,
					 0 },
				       { "even", NODE_BYTES - 2 * MIB, 0, RAM } };
	const struct domain_request request = {
		.name = "vm",
		.policy = LAYOUT_FENCED,
		.fence_rows = 4,
		.files = files,
		.nr_files = G_N_ELEMENTS(files),
	};

	assert_int_equal(check_placement(MAP ",views=none", &request), files[1].bytes);
}

static uint64_t spare_frames(const struct domain_request *request)
{
	g_autoptr(Placement) placement = place(MAP, request);
	const struct zebram_region *region = (const void *)placement->regions->data;
	const struct zebram_extent *extents = (const void *)placement->extents->data;
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < placement->regions->len; i++, region++)
		for (unsigned int n = 0; n < region->nr_extents; n++, extents++)
			bytes += g_str_equal(region->name, "spare") ? extents->bytes : 0;
	return bytes / FRAME_BYTES;
}

static void only_vms_have_frames_to_replace_those_that_fail(void **state)
{
	struct domain_file file = { "pc.ram", 8 * MIB, 0, RAM };
	struct domain_request request = {
		.name = "vm",
		.policy = LAYOUT_ZEBRA,
		.guard_rows = 1,
		.files = &file,
		.nr_files = 1,
	};

	assert_int_equal(spare_frames(&request), 1 + ZEBRAM_REPLACEMENT_FRAMES);
	/* The padding up to 2 GiB takes turns at 16 frames. */
	request.guard_bytes = file.bytes;
	assert_int_equal(spare_frames(&request), 16 + ZEBRAM_REPLACEMENT_FRAMES);
	request.guard_bytes = 0;
	file.role = ZEBRAM_REGION_TABLES;
	assert_int_equal(spare_frames(&request), 0);
}

/* The file that may go anywhere lands next to the first, with only a fence between. */
static void narrow_fences_keep_a_domains_own_files_apart(void **state)
{
	struct domain_file files[] = {
		{ "a", 2 * MIB, 0 },
		{ "b", 2 * MIB, 1 },
		{ "c", 2 * MIB, ZEBRAM_ANY_NODE },
	};
	struct domain_request request = {
		.name = "vm",
		.policy = LAYOUT_ZEBRA,
		.files = files,
		.nr_files = G_N_ELEMENTS(files),
		.guard_bytes = 6 * MIB,
	};

	for (request.guard_rows = 1; request.guard_rows <= 6; request.guard_rows++) {
		for (request.fence_rows = 1; request.fence_rows <= 4; request.fence_rows++) {
			check_placement(MAP, &request);
			check_placement(MAP ",views=none", &request);
		}
	}
}

static void put(GPtrArray *made, const char *folder, const char *name, const char *text)
{
	char *path = g_build_filename(folder, name, NULL);

	assert_true(text ? g_file_set_contents(path, text, -1, NULL) : !g_mkdir(path, 0700));
	g_ptr_array_add(made, path);
}

static void expect_shares(const char *sysfs, uint64_t bytes, uint64_t first, uint64_t last)
{
	g_autoptr(GArray) shares = spread_over_nodes(sysfs, bytes);
	const struct node_share *share = (const void *)shares->data;

	assert_int_equal(shares->len, first ? 2 : 0);
	if (first) {
		assert_true(share[0].node == 0 && share[0].bytes == first);
		assert_true(share[1].node == 10 && share[1].bytes == last);
	}
}

static void nodes_with_cpus_share_the_pool_by_their_size(void **state)
{
	g_autofree char *sysfs = g_dir_make_tmp("zebram-XXXXXX", NULL);
	g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);

	put(made, sysfs, "node0", NULL);
	put(made, sysfs, "node0/cpulist", "0-7\n");
	put(made, sysfs, "node0/meminfo", "Node 0 MemTotal:       65400000 kB\n");
	put(made, sysfs, "node2", NULL);
	put(made, sysfs, "node2/cpulist", "\n");
	put(made, sysfs, "node2/meminfo", "Node 2 MemTotal:       67108864 kB\n");
	expect_shares(sysfs, 12 * GIB, 0, 0);
	put(made, sysfs, "node10", NULL);
	put(made, sysfs, "node10/cpulist", "8-15\n");
	put(made, sysfs, "node10/meminfo", "Node 10 MemTotal:       33000000 kB\n");
	expect_shares(sysfs, 12 * GIB, 8 * GIB, 4 * GIB);
	expect_shares(sysfs, 2 * MIB, 2 * MIB, 0);

	for (unsigned int i = made->len; i--;)
		assert_int_equal(g_remove(made->pdata[i]), 0);
	assert_int_equal(g_remove(sysfs), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(odd_files_do_not_spoil_huge_ones),
		cmocka_unit_test(scraps_go_to_the_files_that_have_small_pages),
		cmocka_unit_test(only_vms_have_frames_to_replace_those_that_fail),
		cmocka_unit_test(narrow_fences_keep_a_domains_own_files_apart),
		cmocka_unit_test(nodes_with_cpus_share_the_pool_by_their_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
