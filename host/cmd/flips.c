// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/report.h"
#include "flips/course.h"
#include "flips/ecc.h"
#include "flips/judge.h"
#include "flips/record.h"
#include "flips/service.h"
#include "flips/watch.h"
#include "map/load.h"
#include "pool/device.h"

/* The text lists only the latest flips, so that the verdict stays on the screen. */
#define LISTED_FLIPS 20

static bool check_root(GError **error)
{
	if (!geteuid())
		return true;
	return refuse(error, "flips show where this host's memory is weak; run this as root");
}

/* The device is locked for a slice at a time, so that VMs can start while a large pool is read. */
static bool scan_pool(struct watch *watch, GError **error)
{
	struct extent_list slice = { 0 };
	struct course course = { 0 };
	bool good = true;

	snapshot_pool_on(watch->snapshot, ZEBRAM_ANY_NODE, &course.ranges);
	if (course_ended(&course))
		return refuse(error, "no pool is reserved; run 'zebram pool reserve'");
	while (good && !course_ended(&course)) {
		AUTO_CLOSE int device = device_open(LOCK_SH, error);

		course_take(&course, &slice);
		good = device >= 0 && watch_scan(watch, device, &slice, error);
	}
	extent_list_free(&slice);
	extent_list_free(&course.ranges);
	return good;
}

static bool look_now(bool scan, GError **error)
{
	AUTO_CLOSE int device = device_open(LOCK_SH, error);
	g_autoptr(GArray) found = flips_new();
	g_autoptr(Config) config = NULL;
	g_auto(Watch) watch = { 0 };

	if (device < 0)
		return false;
	watch.config = config = config_load(NULL, error);
	if (!config || !watch_collect(&watch, device, found, error))
		return false;
	close(g_steal_fd(&device));
	return !scan || scan_pool(&watch, error);
}

static char *date_of(uint64_t seconds)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local((gint64)seconds);

	return time ? g_date_time_format(time, "%F %T") : g_strdup("?");
}

static void print_flip(const struct flip *flip)
{
	g_autofree char *date = date_of(flip->last), *place = flip_describe_place(flip);
	char row[16] = "-";

	if (flip->row != FLIP_NO_ROW)
		g_snprintf(row, sizeof(row), "%u", flip->row);
	printf("%-19s  %#014" PRIx64 " %7s  %-6s %5" PRIu64 "  %-9s  %s%s\n", date, flip->address,
	       row, flip_source_names[flip->source], flip->times, flip_pattern_names[flip->pattern],
	       flip->uncorrected ? "not repaired, " : "", place);
}

static void print_verdicts(const struct record *record)
{
	g_autoptr(GArray) culprits = judge_culprits(record->flips);
	unsigned int far = 0, hammered = 0;

	for (unsigned int i = 0; i < record->flips->len; i++) {
		far += flip_at(record->flips, i)->far;
		hammered += flip_at(record->flips, i)->pattern == PATTERN_HAMMERING;
	}
	if (hammered && !culprits->len)
		printf("HAMMERING: %u cells have flipped, but the rows cannot tell their neighbours apart.\n",
		       hammered);
	for (unsigned int i = 0; i < culprits->len; i++) {
		const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
		g_autofree char *name = owner_describe(culprit->owner);

		printf("HAMMERING by %s: %u cells have flipped that only it can reach.\n", name,
		       culprit->cells);
	}
	if (judge_wrong_map(record->flips))
		printf("WRONG MAP: %u cells have flipped where no hammering should reach. The map is wrong,\n"
		       "the fences are too narrow, or memory is failing. Run 'zebram map verify'.\n",
		       far);
	else if (far)
		printf("Far from every owner: %u. These are weak cells, or the fence or the map is wrong.\n",
		       far);
	else if (!hammered)
		puts("These flips do not show that any one owner hammers.");
}

static void print_text(const struct record *record)
{
	unsigned int count = record->flips->len;

	if (!count) {
		puts("No flips are on record.");
		return;
	}
	printf("%-19s  %-14s %7s  %-6s %5s  %-9s  %s\n", "LAST FOUND", "ADDRESS", "ROW", "SOURCE",
	       "TIMES", "PATTERN", "PLACE (VIEW)");
	for (unsigned int i = count - MIN(count, LISTED_FLIPS); i < count; i++)
		print_flip(flip_at(record->flips, i));
	if (count > LISTED_FLIPS)
		printf("These are the latest of %u; --json has them all.\n", count);
	if (record->dropped)
		printf("The record had no room for %" PRIu64 " more.\n", record->dropped);
	putchar('\n');
	print_verdicts(record);
}

/* An empty record means little unless something is looking. */
static void print_sensors(void)
{
	uint64_t pass = service_last_pass();
	g_autofree char *date = date_of(pass);

	if (pass)
		printf("The background scan last passed over all fences at %s.\n", date);
	else
		puts("The background scan has made no pass; see 'systemctl status zebram-flips'.");
	if (!ecc_is_watched())
		puts("ECC errors are not watched, so flips that ECC corrects are not seen.");
}

static void print_json(const struct record *record, bool of_this_host)
{
	g_autoptr(GArray) culprits = judge_culprits(record->flips);
	g_autoptr(json_object) report = json_object_new_object();
	json_object *hammering;

	record_to_json(record, report);
	hammering = json_set_array(report, "hammering");
	for (unsigned int i = 0; i < culprits->len; i++) {
		struct owner owner = g_array_index(culprits, struct culprit, i).owner;

		if (owner.kind == OWNER_VM)
			json_append_text(hammering, owner.name);
	}
	json_set_bool(report, "wrong_map", judge_wrong_map(record->flips));
	if (of_this_host) {
		json_set_number(report, "last_pass", service_last_pass());
		json_set_bool(report, "ecc_watched", ecc_is_watched());
	}
	json_print(report);
}

static bool print_picture(const struct record *record, GError **error)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(error);
	struct extent_list marks = { 0 };
	g_autoptr(Config) config = NULL;
	bool good;

	if (!snapshot)
		return false;
	config = config_load(NULL, error);
	if (!config || !snapshot_check_map(snapshot, config->map_identity, error))
		return false;
	for (unsigned int i = 0; i < record->flips->len; i++)
		if (flip_at(record->flips, i)->row != FLIP_NO_ROW)
			extents_add(&marks, flip_at(record->flips, i)->address, 1);
	good = picture_print(snapshot_layout(snapshot, config->map), LAYOUT_DEFAULT_FENCE_ROWS,
			     &marks, error);
	extent_list_free(&marks);
	return good;
}

static struct record *read_host(bool scan, GError **error)
{
	if (!check_root(error))
		return NULL;
	/* The record can be read without the module, but then there are no swap servers to ask. */
	if ((scan || device_present()) && !look_now(scan, scan ? error : NULL) && scan)
		return NULL;
	return record_of_host(error);
}

static bool cmd_flips(int argc, char **argv, GError **error)
{
	gboolean scan = false, json = false, svg = false;
	g_autofree char *path = NULL;
	const GOptionEntry options[] = {
		{ "scan", 0, 0, G_OPTION_ARG_NONE, &scan, "First check every tripwire of the pool",
		  NULL },
		{ "record", 0, 0, G_OPTION_ARG_FILENAME, &path,
		  "Read what --json has printed earlier, and not this host's record", "FILE" },
		{ "svg", 0, 0, G_OPTION_ARG_NONE, &svg,
		  "Print a picture of the pool's rows with their flips", NULL },
		JSON_OPTION(&json),
		{ 0 },
	};
	g_autoptr(Record) record = NULL;

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	if (json && svg)
		return bad_input(error, "--json and --svg both use standard output; give one");
	if (scan && path)
		return bad_input(error, "--scan adds to this host's record; leave out --record");
	record = path ? record_load(path, error) : read_host(scan, error);
	if (!record || (svg && !print_picture(record, error)))
		return false;
	if (json)
		print_json(record, !path);
	if (!json && !svg)
		print_text(record);
	if (!json && !svg && !path)
		print_sensors();
	if (record->flips->len)
		return refuse(error, "bits have flipped; flips.md in the manual says what to do");
	return true;
}

DEFINE_COMMAND(cmd_flips, .name = "flips",
	       .summary = "Show which bits have flipped, and who may have hammered them");

static bool cmd_flips_clear(int argc, char **argv, GError **error)
{
	g_autoptr(Record) record = NULL;
	AUTO_CLOSE int lock = -1;

	if (!command_options(&argc, &argv, NULL, 0, error) || !check_root(error))
		return false;
	lock = record_lock(error);
	if (lock < 0)
		return false;
	record = record_of_host(error);
	if (!record)
		return false;
	record_clear(record);
	return record_save(record, error);
}

DEFINE_COMMAND(cmd_flips_clear, .name = "flips clear",
	       .summary = "Forget the flips on record, which ends their alerts");

static bool cmd_flips_watch(int argc, char **argv, GError **error)
{
	double percent = SERVICE_DEFAULT_PERCENT;
	const GOptionEntry options[] = {
		{ "cpu-percent", 0, 0, G_OPTION_ARG_DOUBLE, &percent,
		  "The share of one CPU to use (default " G_STRINGIFY(SERVICE_DEFAULT_PERCENT) ")",
		  "N" },
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	if (!(percent >= 0.1 && percent <= 100))
		return bad_input(error, "--cpu-percent: %g is out of range; give 0.1 to 100",
				 percent);
	return check_root(error) && service_run(percent, error);
}

DEFINE_COMMAND(cmd_flips_watch, .name = "flips watch",
	       .summary = "Scan in the background and respond, as zebram-flips.service does");
