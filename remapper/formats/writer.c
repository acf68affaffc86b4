// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes what profile.c reads. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "remapper/bits.h"
#include "remapper/formats/reader.h"

static void write_text(FILE *out, const char *key, const char *text)
{
	if (*text)
		fprintf(out, "%-11s %s\n", key, text);
}

static void write_address(FILE *out, const char *key, uint64_t address)
{
	if (address)
		fprintf(out, "%-11s %#" PRIx64 "\n", key, address);
}

/* How many of the masks from @first on are single bits that count up; at least 1. */
static unsigned int run_length(const struct map_function *function, unsigned int first)
{
	const uint64_t *masks = function->masks + first;
	unsigned int length = 1;

	while (__builtin_popcountll(masks[0]) == 1 && first + length < function->bits &&
	       masks[length] == masks[0] << length)
		length++;
	return length;
}

static void write_function(FILE *out, const char *key, const struct map_function *function)
{
	if (!function->bits)
		return;
	fprintf(out, "%-11s", key);
	for (unsigned int i = 0, run; i < function->bits; i += run) {
		uint64_t mask = function->masks[i];

		for (uint64_t left = mask; left; left &= left - 1)
			fprintf(out, "%c%d", left == mask ? ' ' : '^', __builtin_ctzll(left));
		run = run_length(function, i);
		if (run > 1)
			fprintf(out, "-%u", __builtin_ctzll(mask) + run - 1);
	}
	fputc('\n', out);
}

static void write_views(FILE *out, const struct map *map)
{
	if (!map->features || map->features == VIEW_ALL_FEATURES) {
		write_text(out, "views", map->features ? "all" : "none");
	} else {
		fprintf(out, "%-11s", "views");
		for (int feature = 0; feature < VIEW_FEATURES; feature++)
			if (map->features & BIT(feature))
				fprintf(out, " %s", view_feature_name(feature));
		fputc('\n', out);
	}
	for (unsigned int i = 0; i < map->remaps.count; i++) {
		struct view step = { 1, { map->remaps.steps[i] } };

		write_text(out, "remap", view_name(&step).text);
	}
}

static void write_run(FILE *out, const struct map_run *run)
{
	fprintf(out, "run %#" PRIx64 " %" PRIu64 "K %u", run->start, run->bytes >> 10, run->row);
	if (run->count > 1)
		fprintf(out, "-%u", run->row + run->count - 1);
	fprintf(out, run->group ? " %u\n" : "\n", run->group);
}

static void write_rows(FILE *out, const struct map *map)
{
	if (map->row_span) {
		fprintf(out, "%-11s %" PRIu64 "K\n", "row-span", map->row_span >> 10);
		return;
	}
	if (map->coupled_by_group)
		write_text(out, "coupled", "each");
	else if (map->coupled)
		fprintf(out, "%-11s %" PRIu64 "\n", "coupled", map->coupled);
	if (map->partial)
		write_text(out, "coverage", "partial");
	for (int field = 0; field < MAP_FIELDS; field++)
		write_function(out, map_field_name(field), &map->functions[field]);
	for (size_t i = 0; i < map->run_count; i++)
		write_run(out, &map->runs[i]);
}

char *map_write(const struct map *map)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	bool failed;

	if (!out)
		return NULL;
	fprintf(out, "%-11s %d\n", PROFILE_MAGIC, PROFILE_VERSION);
	write_text(out, "name", map->name);
	write_text(out, "description", map->description);
	write_text(out, "source", map->source);
	write_text(out, "confidence", map->confidence);
	write_text(out, "board", map_board_name(map->board));
	write_address(out, "hole", map->hole);
	write_address(out, "top", map->top);
	write_address(out, "offset", map->offset);
	write_views(out, map);
	if (map->guard_rows)
		fprintf(out, "%-11s %u\n", "guard-rows", map->guard_rows);
	write_rows(out, map);
	failed = ferror(out);
	if (fclose(out) || failed) {
		free(text);
		return NULL;
	}
	return text;
}
