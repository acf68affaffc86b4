// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>
#include <sys/file.h>

#include "core/file.h"
#include "core/size.h"
#include "flips/judge.h"
#include "flips/record.h"

#define RECORD_VERSION 1
#define RECORD_LIMIT (64 * MIB)
/* More than a full record has of each. */
#define MOST_BRACKETS (14 * RECORD_MAX_FLIPS)
#define MOST_COMMAS (80 * RECORD_MAX_FLIPS)
#define LOCK_PATH FLIPS_RUN_FOLDER "/lock"

struct record *record_new(void)
{
	struct record *record = g_new0(struct record, 1);

	record->flips = flips_new();
	record->swap_marks = json_object_new_object();
	return record;
}

void record_free(struct record *record)
{
	json_object_put(record->swap_marks);
	g_array_unref(record->flips);
	g_free(record);
}

static bool is_same(const struct flip *a, const struct flip *b)
{
	if (a->address != b->address || a->source != b->source ||
	    a->nr_neighbours != b->nr_neighbours || !owner_equal(a->owner, b->owner))
		return false;
	for (unsigned int i = 0; i < a->nr_neighbours; i++)
		if (!owner_equal(a->neighbours[i].owner, b->neighbours[i].owner))
			return false;
	return true;
}

/* The index of the entry for @flip, or the length of @flips if there is none. */
static unsigned int index_of(const GArray *flips, const struct flip *flip)
{
	unsigned int i = 0;

	while (i < flips->len && !is_same(flip_at(flips, i), flip))
		i++;
	return i;
}

static void add_one(GArray *flips, struct flip flip)
{
	unsigned int index = index_of(flips, &flip);

	if (index < flips->len) {
		const struct flip *known = flip_at(flips, index);

		flip.first = known->first;
		flip.times += known->times;
		flip.mask |= known->mask;
		flip.bits = MAX(flip.bits, (uint32_t)__builtin_popcount(flip.mask));
		flip.uncorrected |= known->uncorrected;
		g_array_remove_index(flips, index);
	}
	g_array_append_val(flips, flip);
}

/* The evidence against each owner is a group, as are the strays, and all other flips. */
static void *group_of(const struct flip *flip)
{
	static char strays, others;

	if (flip_points_at_one(flip))
		return (void *)flip->neighbours[0].owner.name;
	return flip->far ? &strays : &others;
}

static int by_value(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/*
 * Keeps the newest flips of every group, and equally many of each as far as it has them. So a flood
 * from one VM pushes out only its own flips, and not the evidence against another.
 */
static void trim(struct record *record)
{
	unsigned int count = record->flips->len, kept = 0;
	g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
	g_autofree int *ranks = g_new(int, count);
	g_autofree int *sorted = NULL;
	int limit, excess = 0;

	/* A flip's rank is how many newer ones its group has. */
	for (unsigned int i = count; i--;) {
		void *group = group_of(flip_at(record->flips, i));

		ranks[i] = GPOINTER_TO_INT(g_hash_table_lookup(sizes, group));
		g_hash_table_insert(sizes, group, GINT_TO_POINTER(ranks[i] + 1));
	}
	sorted = g_memdup2(ranks, count * sizeof(*ranks));
	qsort(sorted, count, sizeof(*sorted), by_value);
	limit = sorted[RECORD_MAX_FLIPS - 1];
	for (unsigned int i = RECORD_MAX_FLIPS; i < count; i++)
		excess += sorted[i] == limit;

	for (unsigned int i = 0; i < count; i++) {
		if (ranks[i] > limit || (ranks[i] == limit && excess-- > 0))
			continue;
		*flip_at(record->flips, kept++) = *flip_at(record->flips, i);
	}
	record->dropped += count - kept;
	g_array_set_size(record->flips, kept);
}

void record_add(struct record *record, GArray *found)
{
	for (unsigned int i = 0; i < found->len; i++) {
		const struct flip *flip = flip_at(found, i);

		record->totals[flip->source] += flip->times;
		add_one(record->flips, *flip);
	}
	judge_flips(record->flips);
	for (unsigned int i = 0; i < found->len; i++) {
		struct flip *flip = flip_at(found, i);

		*flip = *flip_at(record->flips, index_of(record->flips, flip));
	}
	if (record->flips->len > RECORD_MAX_FLIPS)
		trim(record);
}

void record_overflow(struct record *record, enum flip_source source, uint64_t count)
{
	record->totals[source] += count;
	record->dropped += count;
}

void record_clear(struct record *record)
{
	g_array_set_size(record->flips, 0);
	record->dropped = 0;
}

void record_to_json(const struct record *record, json_object *report)
{
	json_object *flips, *totals;

	json_set_number(report, "version", RECORD_VERSION);
	flips = json_set_array(report, "flips");
	for (unsigned int i = 0; i < record->flips->len; i++)
		flip_to_json(flip_at(record->flips, i), json_append_object(flips));
	json_set_number(report, "dropped", record->dropped);
	totals = json_set_object(report, "totals");
	for (enum flip_source source = 0; source < FLIP_SOURCES; source++)
		json_set_number(totals, flip_source_names[source], record->totals[source]);
}

static bool read_fields(struct record *record, json_object *root)
{
	json_object *flips = json_get(root, "flips", json_type_array);
	json_object *totals = json_get(root, "totals", json_type_object);
	json_object *marks = json_get(root, "swap_marks", json_type_object);

	if (!flips || json_object_array_length(flips) > RECORD_MAX_FLIPS ||
	    !json_get_number(root, "dropped", &record->dropped))
		return false;
	for (enum flip_source source = 0; source < FLIP_SOURCES; source++)
		if (!json_get_number(totals, flip_source_names[source], &record->totals[source]))
			return false;
	g_array_set_size(record->flips, json_object_array_length(flips));
	for (unsigned int i = 0; i < record->flips->len; i++)
		if (!flip_from_json(flip_at(record->flips, i), json_object_array_get_idx(flips, i)))
			return false;
	if (marks) {
		json_object_put(record->swap_marks);
		record->swap_marks = json_object_get(marks);
	}
	return true;
}

static bool parse(struct record *record, const char *title, const char *text, GError **error)
{
	g_autoptr(json_object) root = json_tokener_parse(text);
	uint64_t version = 0;

	if (json_get_number(root, "version", &version) && version > RECORD_VERSION)
		return bad_input(error, "%s: is from a later release; upgrade zebram to read it",
				 title);
	if (version != RECORD_VERSION || !read_fields(record, root))
		return bad_input(
			error,
			"%s: is not a record of flips, or is damaged; give what 'zebram flips --json' has printed, or move the file away",
			title);
	judge_flips(record->flips);
	return true;
}

struct record *record_parse(const char *title, const char *text, GError **error)
{
	g_autoptr(Record) record = record_new();

	if (!parse(record, title, text, error))
		return NULL;
	return g_steal_pointer(&record);
}

/* json-c takes hundreds of bytes for a value of two. */
static bool check_size(const char *title, const char *text, GError **error)
{
	unsigned int brackets = 0, commas = 0;

	for (; *text; text++) {
		brackets += *text == '{' || *text == '[';
		commas += *text == ',';
	}
	if (brackets <= MOST_BRACKETS && commas <= MOST_COMMAS)
		return true;
	return bad_input(
		error,
		"%s: has more values than a record of flips; give what 'zebram flips --json' has printed",
		title);
}

struct record *record_load(const char *path, GError **error)
{
	g_autoptr(GString) text = file_read_text(path, RECORD_LIMIT, error);

	if (!text || !check_size(file_title(path), text->str, error))
		return NULL;
	return record_parse(file_title(path), text->str, error);
}

/* Its values are not counted, or commas in a VM's name could make it unreadable. */
struct record *record_of_host(GError **error)
{
	g_autoptr(GString) text = NULL;

	if (access(RECORD_PATH, F_OK) && errno == ENOENT)
		return record_new();
	text = file_read_text(RECORD_PATH, RECORD_LIMIT, error);
	return text ? record_parse(RECORD_PATH, text->str, error) : NULL;
}

int record_lock(GError **error)
{
	AUTO_CLOSE int lock = lock_file_open(LOCK_PATH);

	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX))) {
		file_failed(LOCK_PATH, "run this as root, and check that /run has room", error);
		return -1;
	}
	return g_steal_fd(&lock);
}

/* A flip's address is a cell that is known to be weak, which is just what an attacker looks for. */
bool record_save(const struct record *record, GError **error)
{
	const GFileSetContentsFlags flags =
		G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
	g_autofree char *folder = g_path_get_dirname(RECORD_PATH);
	g_autoptr(json_object) root = json_object_new_object();
	g_autoptr(GError) cause = NULL;
	const char *text;

	record_to_json(record, root);
	json_object_object_add(root, "swap_marks", json_object_get(record->swap_marks));
	text = json_object_to_json_string_ext(root, JSON_C_TO_STRING_PLAIN);
	g_mkdir_with_parents(folder, 0755);
	if (g_file_set_contents_full(RECORD_PATH, text, -1, flags, 0600, &cause))
		return true;
	return refuse(error, "%s; check that %s is writable and has room", cause->message, folder);
}
