// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <time.h>

#include "core/file.h"
#include "flips/departed.h"
#include "flips/record.h"

#define FOLDER FLIPS_RUN_FOLDER "/departed"

/* Where no interrupt tells it, the kernel looks for corrected errors every five minutes. */
#define MEMORY_SECONDS 900

/* The owner's kind and name, its fence rows, whether it ran on, and its extents. */
#define NOTE_TYPE "(usuba(tt))"
#define NOTE_FORMAT "(u&sub@a(tt))"

/* The paths of the notes that are recent enough. Older ones are removed. */
static GPtrArray *recent_notes(void)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) folder = g_dir_open(FOLDER, 0, NULL);
	const char *name;

	while (folder && (name = g_dir_read_name(folder))) {
		g_autofree char *path = g_build_filename(FOLDER, name, NULL);
		GStatBuf file;

		if (!g_stat(path, &file) && file.st_mtime + MEMORY_SECONDS > time(NULL))
			g_ptr_array_add(paths, g_steal_pointer(&path));
		else
			g_remove(path);
	}
	return paths;
}

void departed_note(const struct domain *domain, struct owner owner,
		   const struct extent_list *memory, bool runs_on)
{
	g_autofree char *path = g_strdup_printf(FOLDER "/%" PRIu64, domain->id);
	g_autofree char *name = g_utf8_make_valid(owner.name, -1);
	GVariant *extents = g_variant_new_fixed_array(G_VARIANT_TYPE("(tt)"), memory->at,
						      memory->count, sizeof(*memory->at));
	g_autoptr(GVariant) note = g_variant_ref_sink(g_variant_new(
		NOTE_FORMAT, owner.kind, name, domain->label.fence_rows, runs_on, extents));

	g_ptr_array_unref(recent_notes());
	g_mkdir_with_parents(FOLDER, 0700);
	g_file_set_contents_full(path, g_variant_get_data(note), (gssize)g_variant_get_size(note),
				 G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}

static void give_note(const char *path, struct rows *all, struct rows *still_running)
{
	g_autoptr(GVariant) note = NULL, extents = NULL;
	struct extent_list memory = { 0 };
	unsigned int kind, fence_rows;
	struct owner owner;
	gboolean runs_on;
	size_t bytes;
	char *data;

	if (!g_file_get_contents(path, &data, &bytes, NULL))
		return;
	note = g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE(NOTE_TYPE), data, bytes,
							  false, g_free, data));
	g_variant_get(note, NOTE_FORMAT, &kind, &owner.name, &fence_rows, &runs_on, &extents);
	owner.kind = kind == OWNER_VM ? OWNER_VM : OWNER_TABLES;
	memory.at = (void *)g_variant_get_fixed_array(extents, &memory.count, sizeof(*memory.at));
	rows_give(all, owner, fence_rows, &memory);
	if (runs_on)
		rows_give(still_running, owner, fence_rows, &memory);
}

/* Ids rise, and a shorter one is smaller. */
static int by_id(const void *a, const void *b)
{
	const char *left = *(char *const *)a, *right = *(char *const *)b;

	if (strlen(left) != strlen(right))
		return strlen(left) < strlen(right) ? -1 : 1;
	return strcmp(left, right);
}

void departed_explain(const struct map *map, GArray *found)
{
	g_autoptr(Rows) all = rows_new(map), still_running = rows_new(map);
	g_autoptr(GPtrArray) paths = recent_notes();

	/* Of two domains that had the same rows, the later one counts. */
	g_ptr_array_sort(paths, by_id);
	for (unsigned int i = 0; i < paths->len; i++)
		give_note(paths->pdata[i], all, still_running);
	for (unsigned int i = 0; i < found->len; i++) {
		struct flip flip = *flip_at(found, i);

		if (!flip.far)
			continue;
		rows_find_neighbours(flip.source == FLIP_ECC ? all : still_running, &flip);
		if (!flip.far)
			*flip_at(found, i) = flip;
	}
}
