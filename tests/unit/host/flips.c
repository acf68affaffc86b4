// SPDX-License-Identifier: GPL-2.0-or-later
/* Attribution on pools that the planner has laid out, the record, and what the sources deliver. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/stat.h>

#include "core/file.h"
#include "fleet.h"
#include "flips/course.h"
#include "flips/ecc.h"
#include "flips/judge.h"
#include "flips/survey.h"
#include "flips/swap.h"
#include "flips/tripwires.h"
#include "map/load.h"

#define VMS 5
#define NOBODY (-1)
#define HOST (-2)

/* A pool with its owners written down row by row, apart from the code under test. */
struct scene {
	struct fleet fleet;
	const struct map *map;
	struct rows *rows;
	int *owners;
};

static uint64_t address_of(const struct scene *scene, uint32_t row)
{
	uint64_t address = 0;

	map_to_phys(scene->map, row * map_row_bytes(scene->map), &address);
	return address;
}

static void write_down(struct scene *scene, const struct extent_list *memory, int owner)
{
	for (size_t i = 0; i < memory->count; i++)
		for (uint64_t done = 0, dram; done < memory->at[i].bytes; done += FRAME_BYTES) {
			map_to_dram(scene->map, memory->at[i].start + done, &dram);
			scene->owners[map_row_of(scene->map, dram)] = owner;
		}
}

static struct scene scene_new(enum layout_policy policy, uint32_t seed)
{
	struct scene scene = { fleet_new(MIB, 2048, "all", seed) };
	struct vm_shape shape = capacity_default_shape(policy);
	const struct layout *layout;

	scene.map = scene.fleet.config->map;
	for (unsigned int i = 0; i < VMS; i++) {
		struct domain *domain;

		shape.ram_bytes = 8 * MIB * (1 + fleet_pick(&scene.fleet, 6));
		assert_true(fleet_start(&scene.fleet, &shape));
		domain = scene.fleet.snapshot->domains->pdata[i];
		g_free(domain->label.vm);
		domain->label.vm = g_strdup_printf("%u", i);
	}
	scene.rows = survey_rows(scene.fleet.snapshot, scene.map);
	scene.owners = g_new(int, map_rows(scene.map));
	for (uint32_t row = 0; row < map_rows(scene.map); row++)
		scene.owners[row] = HOST;
	layout = snapshot_outline(scene.fleet.snapshot, scene.map);
	write_down(&scene, &layout->pool, NOBODY);
	for (size_t i = 0; i < layout->domain_count; i++)
		write_down(&scene, &layout->domains[i].safe, (int)i);
	return scene;
}

static void scene_free(struct scene *scene)
{
	g_free(scene->owners);
	rows_free(scene->rows);
	fleet_free(&scene->fleet);
}

static void add_flip(const struct scene *scene, GArray *flips, enum flip_source source,
		     uint64_t address)
{
	struct flip flip = flip_new(source, address);

	survey_locate(scene->fleet.snapshot, scene->rows, &flip);
	g_array_append_val(flips, flip);
}

/* Flips in each unowned row that lies @distance from a safe row of @vm, if @view is the true one. */
static GArray *hammer(const struct scene *scene, int vm, const struct view *view, int distance)
{
	const struct layout *layout = snapshot_layout(scene->fleet.snapshot, scene->map);
	const struct extent_list *safe = &layout->domains[vm].safe;
	GArray *flips = flips_new();

	for (size_t i = 0; i < safe->count; i++)
		for (uint64_t done = 0, dram; done < safe->at[i].bytes; done += MIB) {
			map_to_dram(scene->map, safe->at[i].start + done, &dram);
			for (int side = -distance; side <= distance; side += 2 * distance) {
				uint32_t position =
					view_position(view, map_row_of(scene->map, dram));
				uint32_t row = view_row(view, position + side);

				if (row >= map_rows(scene->map) || scene->owners[row] != NOBODY)
					continue;
				for (uint64_t cell = 0; cell < JUDGE_CELLS; cell++)
					add_flip(scene, flips, FLIP_FENCE,
						 address_of(scene, row) + cell * FRAME_BYTES);
			}
		}
	judge_flips(flips);
	return flips;
}

static bool is_vm(struct owner owner, int vm)
{
	return owner.kind == OWNER_VM && owner.name[0] == '0' + vm;
}

struct tally {
	unsigned int attacks, named, misleading;
};

static void check_attack(const GArray *flips, int vm, struct tally *tally)
{
	g_autoptr(GArray) culprits = judge_culprits(flips);

	tally->attacks += flips->len > 0;
	tally->named += culprits->len;
	assert_false(judge_wrong_map(flips));
	for (unsigned int i = 0; i < culprits->len; i++)
		assert_true(is_vm(g_array_index(culprits, struct culprit, i).owner, vm));
	for (unsigned int i = 0; i < flips->len; i++) {
		const struct flip *flip = flip_at(flips, i);
		bool listed = false;

		for (unsigned int n = 0; n < flip->nr_neighbours; n++) {
			const struct neighbour *near = &flip->neighbours[n];

			listed |= is_vm(near->owner, vm);
			if (!culprits->len)
				continue;
			assert_int_equal(near->suspect, is_vm(near->owner, vm));
			tally->misleading += near->nearest && !near->suspect;
		}
		assert_true(listed);
	}
}

static void only_the_hammerer_is_named_whatever_the_view(void **state)
{
	struct tally tally = { 0 };

	for (uint32_t seed = 0; seed < 4; seed++) {
		struct scene scene = scene_new(seed % 2 ? LAYOUT_FENCED : LAYOUT_ZEBRA, seed);

		for (unsigned int view = 0; view < scene.map->views.count; view++)
			for (int turn = 0; turn < 2 * VMS; turn++) {
				g_autoptr(GArray) flips =
					hammer(&scene, turn % VMS, &scene.map->views.view[view],
					       1 + turn / VMS);

				check_attack(flips, turn % VMS, &tally);
			}
		scene_free(&scene);
	}
	print_message("# %u of %u attacks were named; %u times a victim was as near or nearer\n",
		      tally.named, tally.attacks, tally.misleading);
	assert_true(tally.named > tally.attacks * 9 / 10);
	/* The control: going by the nearest owner would have accused victims. */
	assert_true(tally.misleading > 0);
}

static void flips_deep_in_the_fences_mean_a_wrong_map(void **state)
{
	struct scene scene = scene_new(LAYOUT_FENCED, 1);
	g_autoptr(GArray) flips = hammer(&scene, 1, &scene.map->views.view[0], 1);

	assert_false(judge_wrong_map(flips));
	/* On a map whose rows are too narrow, the same attack flips bits at every distance. */
	for (int distance = 2; distance <= LAYOUT_DEFAULT_FENCE_ROWS; distance++) {
		g_autoptr(GArray) far = hammer(&scene, 1, &scene.map->views.view[0], distance);

		g_array_append_vals(flips, far->data, far->len);
	}
	judge_flips(flips);
	assert_true(judge_wrong_map(flips));
	for (unsigned int i = 0; i < flips->len; i++)
		for (unsigned int n = 0; n < flip_at(flips, i)->nr_neighbours; n++)
			assert_false(flip_at(flips, i)->neighbours[n].suspect);
	scene_free(&scene);
}

static void errors_in_memory_that_is_in_use_accuse_nobody(void **state)
{
	struct scene scene = scene_new(LAYOUT_FENCED, 1);
	uint64_t ram = snapshot_layout(scene.fleet.snapshot, scene.map)->domains[2].safe.at->start;
	g_autoptr(GArray) flips = flips_new();

	for (uint64_t i = 0; i < 4; i++) {
		add_flip(&scene, flips, FLIP_ECC, ram + i * MIB / 2);
		add_flip(&scene, flips, FLIP_ECC, (i + 1) * MIB);
		add_flip(&scene, flips, FLIP_ECC, 0);
	}
	judge_flips(flips);
	assert_true(is_vm(flip_at(flips, 0)->owner, 2));
	assert_int_equal(flip_at(flips, 1)->owner.kind, OWNER_HOST);
	assert_int_equal(flip_at(flips, 2)->row, FLIP_NO_ROW);
	for (unsigned int i = 0; i < flips->len; i++) {
		assert_int_equal(flip_at(flips, i)->pattern, PATTERN_SINGLE);
		assert_false(flip_at(flips, i)->neighbours[0].suspect);
	}
	scene_free(&scene);
}

static void a_stated_map_suspects_all_within_reach(void **state)
{
	g_autofree struct map *map = map_load("stated,row-span=256K", NULL);
	struct extent first = { GIB, GIB }, second = { 2 * GIB + 8 * MIB, GIB };
	struct flip flip = flip_new(FLIP_FENCE, 2 * GIB);
	g_autoptr(Rows) rows = NULL;

	assert_non_null(map);
	rows = rows_new(map);
	rows_give(rows, (struct owner){ OWNER_VM, "0" }, 8, &(struct extent_list){ &first, 1 });
	rows_give(rows, (struct owner){ OWNER_VM, "1" }, 8, &(struct extent_list){ &second, 1 });
	rows_find_neighbours(rows, &flip);
	assert_int_equal(flip.nr_neighbours, 2);
	assert_true(flip.neighbours[0].nearest && flip.neighbours[1].nearest);
}

/* By brute force: how far the nearest row of a domain is in any view, up to one past the fence. */
static int distance_to_a_domain(const struct scene *scene, uint32_t row)
{
	for (int distance = 0; distance <= LAYOUT_DEFAULT_FENCE_ROWS; distance++)
		for (unsigned int i = 0; i < 2 * scene->map->views.count; i++) {
			const struct view *view = &scene->map->views.view[i / 2];
			int offset = i % 2 ? distance : -distance;
			uint32_t other = view_row(view, view_position(view, row) + offset);

			if (other < map_rows(scene->map) && scene->owners[other] >= 0)
				return distance;
		}
	return LAYOUT_DEFAULT_FENCE_ROWS + 1;
}

static void a_pass_has_each_fence_row_once_and_the_nearest_first(void **state)
{
	struct scene scene = scene_new(LAYOUT_ZEBRA, 2);
	struct extent_list slice = { 0 };
	struct course course = { 0 };
	int ring = 1;

	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	assert_true(tripwires_of_fences(snapshot_outline(scene.fleet.snapshot, scene.map),
					&course.ranges, NULL));
	while (!course_ended(&course)) {
		course_take(&course, &slice);
		assert_true(extent_list_bytes(&slice) <= COURSE_SLICE_BYTES);
		for (size_t i = 0; i < slice.count; i++)
			for (uint64_t done = 0, dram; done < slice.at[i].bytes; done += MIB) {
				int distance;

				map_to_dram(scene.map, slice.at[i].start + done, &dram);
				distance = distance_to_a_domain(&scene, dram / MIB);
				assert_true(g_hash_table_add(seen, GSIZE_TO_POINTER(dram / MIB)));
				assert_true(distance <= LAYOUT_DEFAULT_FENCE_ROWS);
				assert_true(CLAMP(distance, 1, 3) >= ring);
				ring = CLAMP(distance, 1, 3);
			}
	}
	assert_int_equal(ring, 3);
	for (uint32_t row = 0; row < map_rows(scene.map); row++)
		if (scene.owners[row] == NOBODY &&
		    distance_to_a_domain(&scene, row) <= LAYOUT_DEFAULT_FENCE_ROWS)
			assert_true(g_hash_table_contains(seen, GSIZE_TO_POINTER(row)));
	extent_list_free(&slice);
	extent_list_free(&course.ranges);
	scene_free(&scene);
}

static void a_new_plan_goes_on_where_the_old_one_was(void **state)
{
	struct extent_list ranges = { 0 }, slice = { 0 };
	struct course course = { 0 };

	extents_add(&ranges, GIB, GIB);
	course_replace(&course, &ranges);
	course_take(&course, &slice);
	extents_add(&ranges, 0, MIB);
	extents_add(&ranges, GIB, 2 * GIB);
	course_replace(&course, &ranges);
	course_take(&course, &slice);
	assert_int_equal(slice.at[0].start, GIB + COURSE_SLICE_BYTES);
	extent_list_free(&slice);
	extent_list_free(&course.ranges);
}

/* Records @count flips beside @vm, from @address on, @stride bytes and @pause seconds apart. */
static void add_beside(struct record *record, const char *vm, unsigned int count, uint64_t address,
		       uint64_t stride, uint64_t pause)
{
	g_autoptr(GArray) found = flips_new();

	for (unsigned int i = 0; i < count; i++) {
		struct flip flip = flip_new(FLIP_FENCE, address + i * stride);

		flip.first = flip.last = 1000 + i * pause;
		flip.row = 7;
		flip.nr_neighbours = 1;
		flip.neighbours[0] =
			(struct neighbour){ { OWNER_VM, g_intern_string(vm) }, 1, "plain", true };
		g_array_append_val(found, flip);
	}
	record_add(record, found);
}

static void hammering_takes_several_lines_within_a_day(void **state)
{
	static const struct {
		unsigned int count;
		uint64_t stride, pause;
		enum flip_pattern pattern;
	} cases[] = {
		{ JUDGE_CELLS, 64, 0, PATTERN_HAMMERING },
		{ JUDGE_CELLS - 1, 64, 0, PATTERN_SINGLE },
		{ 64, 1, 0, PATTERN_SINGLE },
		{ 100, 0, 1, PATTERN_WEAK_CELL },
		{ 100, 64, JUDGE_SECONDS + 1, PATTERN_SINGLE },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Record) record = record_new();

		add_beside(record, "web", cases[i].count, GIB, cases[i].stride, cases[i].pause);
		assert_int_equal(flip_at(record->flips, 0)->pattern, cases[i].pattern);
		assert_int_equal(record->totals[FLIP_FENCE], cases[i].count);
	}
}

static void a_few_strays_do_not_hide_a_hammerer(void **state)
{
	for (unsigned int near = 10; near <= 100; near += 90) {
		g_autoptr(Record) record = record_new();

		add_beside(record, "web", near + JUDGE_CELLS, GIB, 64, 0);
		for (unsigned int i = 0; i < JUDGE_CELLS; i++) {
			flip_at(record->flips, i)->far = true;
			flip_at(record->flips, i)->row = i;
		}
		judge_flips(record->flips);
		assert_int_equal(flip_at(record->flips, near)->pattern,
				 near == 100 ? PATTERN_HAMMERING : PATTERN_WRONG_MAP);
	}
}

static void a_flood_from_one_vm_keeps_the_evidence_against_another(void **state)
{
	g_autoptr(Record) record = record_new();
	g_autoptr(GArray) culprits = NULL;

	add_beside(record, "quiet", 5, 0, 64, 0);
	add_beside(record, "loud", RECORD_MAX_FLIPS + 100, GIB, 64, 0);
	assert_int_equal(record->flips->len, RECORD_MAX_FLIPS);
	assert_int_equal(record->dropped, 105);
	culprits = judge_culprits(record->flips);
	assert_string_equal(g_array_index(culprits, struct culprit, 0).owner.name, "quiet");
	assert_int_equal(g_array_index(culprits, struct culprit, 0).cells, 5);
	assert_int_equal(flip_at(record->flips, 5)->address, GIB + UINT64_C(105) * 64);
}

static void a_record_reads_back(void **state)
{
	g_autoptr(json_object) written = json_object_new_object(), again = json_object_new_object();
	g_autoptr(Record) record = record_new(), read = NULL;

	add_beside(record, "a \"name\"\n\xc3\xa9", 4, UINT64_C(1) << 46, 64, 1);
	record_to_json(record, written);
	read = record_parse("test", json_object_to_json_string(written), NULL);
	assert_non_null(read);
	record_to_json(read, again);
	assert_true(json_object_equal(written, again));
}

#define HEAD "     kworker/0:1-9       [000] d.h..    12.345678: mc_event: "
#define TAIL " on DIMM_A1 (mc:0 location:0:1:-1 address:0x1f2345040 grain:64 syndrome:0x00000000)"

static void ecc_events_are_read_and_others_are_not(void **state)
{
	struct flip flip;

	assert_true(ecc_parse(HEAD "3 Corrected errors: memory read error" TAIL, &flip));
	assert_true(flip.address == 0x1f2345040 && flip.times == 3 && !flip.uncorrected);
	assert_true(ecc_parse(HEAD "1 Uncorrected error:" TAIL, &flip) && flip.uncorrected);
	assert_true(ecc_parse(HEAD "1 Deferred error:" TAIL, &flip) && flip.uncorrected);
	assert_true(ecc_parse("\xff address:0x1 " HEAD "1 Fatal error:" TAIL, &flip));
	assert_int_equal(flip.address, 0x1f2345040);
	assert_false(ecc_parse(HEAD "1 Info error:" TAIL, &flip));
	assert_false(ecc_parse("CPU:0 [LOST 12 EVENTS]", &flip));
}

/* How many flips are new in @status since *@mark, which is replaced. */
static unsigned int take(const struct swapd_status *status, json_object **mark,
			 struct record *record)
{
	struct extent stripes[] = { { GIB, MIB }, { 2 * GIB, MIB } };
	const struct region guard = { .bytes = 2 * MIB, .extents = { stripes, 2 } };
	g_autoptr(json_object) old = *mark;
	g_autoptr(GArray) found = flips_new();

	*mark = json_object_new_object();
	swap_take(status, &guard, old, *mark, record, found);
	for (unsigned int i = 0; i < found->len; i++)
		assert_int_equal(flip_at(found, i)->address, 2 * GIB + 64);
	return found->len;
}

static struct swapd_status *status_new(uint64_t nr_flips)
{
	struct swapd_status *status = g_new0(struct swapd_status, 1);

	status->version = SWAPD_STATUS_VERSION;
	status->nr_flips = nr_flips;
	for (unsigned int i = 0; i < SWAPD_STATUS_FLIPS; i++)
		status->flips[i] =
			(struct swapd_flip){ .offset = MIB + 64, .bytes = 100, .bits = 1 };
	return status;
}

static void each_repair_of_a_swap_server_is_taken_once(void **state)
{
	g_autofree struct swapd_status *status = status_new(2);
	g_autoptr(Record) record = record_new();
	g_autoptr(json_object) mark = NULL;

	assert_int_equal(take(status, &mark, record), 2);
	assert_int_equal(take(status, &mark, record), 0);
	status->nr_flips += SWAPD_STATUS_FLIPS + 10;
	assert_int_equal(take(status, &mark, record), SWAPD_STATUS_FLIPS);
	assert_int_equal(record->dropped, 10);
	status->started_us++;
	status->nr_flips = 1;
	assert_int_equal(take(status, &mark, record), 1);
}

static bool loads(const char *path, uint64_t guard_bytes)
{
	g_autofree struct swapd_status *status = swapd_status_load(path, guard_bytes, NULL);

	return status != NULL;
}

static void a_status_that_is_not_sound_is_refused(void **state)
{
	g_autofree char *folder = g_dir_make_tmp("zebram-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(folder, "status", NULL);
	g_autofree char *other = g_build_filename(folder, "other", NULL);
	g_autofree struct swapd_status *status = status_new(1);

	assert_true(file_replace(path, (const char *)status, sizeof(*status), NULL));
	assert_true(loads(path, 2 * MIB));
	assert_false(loads(path, MIB + 100));
	assert_int_equal(symlink(path, other), 0);
	assert_false(loads(other, 2 * MIB));
	assert_true(!g_remove(other) && !mkfifo(other, 0600));
	assert_false(loads(other, 2 * MIB));
	assert_int_equal(truncate(path, sizeof(*status) - 1), 0);
	assert_false(loads(path, 2 * MIB));
	assert_true(!g_remove(other) && !g_remove(path) && !g_remove(folder));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_hammerer_is_named_whatever_the_view),
		cmocka_unit_test(flips_deep_in_the_fences_mean_a_wrong_map),
		cmocka_unit_test(errors_in_memory_that_is_in_use_accuse_nobody),
		cmocka_unit_test(a_stated_map_suspects_all_within_reach),
		cmocka_unit_test(a_pass_has_each_fence_row_once_and_the_nearest_first),
		cmocka_unit_test(a_new_plan_goes_on_where_the_old_one_was),
		cmocka_unit_test(hammering_takes_several_lines_within_a_day),
		cmocka_unit_test(a_few_strays_do_not_hide_a_hammerer),
		cmocka_unit_test(a_flood_from_one_vm_keeps_the_evidence_against_another),
		cmocka_unit_test(a_record_reads_back),
		cmocka_unit_test(ecc_events_are_read_and_others_are_not),
		cmocka_unit_test(each_repair_of_a_swap_server_is_taken_once),
		cmocka_unit_test(a_status_that_is_not_sound_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
