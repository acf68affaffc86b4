// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "flips/announce.h"

/* For "journalctl MESSAGE_ID=...". */
#define FLIP_MESSAGE_ID "7c1f0b6e5d3a4e0f9b42a8d1c6e3f517"

/* An attacker chooses how many flips there are, and must not be able to flood the journal. */
#define MOST_ENTRIES 16

static void field_clear(void *field)
{
	g_free((void *)((GLogField *)field)->value);
}

static G_GNUC_PRINTF(3, 4) void add(GArray *entry, const char *key, const char *format, ...)
{
	GLogField field = { .key = key, .length = -1 };
	va_list args;

	va_start(args, format);
	field.value = g_strdup_vprintf(format, args);
	va_end(args);
	g_array_append_val(entry, field);
}

static GArray *entry_new(void)
{
	GArray *entry = g_array_new(false, false, sizeof(GLogField));

	g_array_set_clear_func(entry, field_clear);
	add(entry, "SYSLOG_IDENTIFIER", "zebram-flips");
	add(entry, "PRIORITY", "4");
	return entry;
}

/* Without a journal the entry is lost, but the record still has the flip. */
static void entry_send(const GArray *entry)
{
	g_log_writer_journald(G_LOG_LEVEL_WARNING, (const void *)entry->data, entry->len, NULL);
}

void announce(const char *format, ...)
{
	g_autoptr(GArray) entry = entry_new();
	g_autofree char *message = NULL;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);
	add(entry, "MESSAGE", "%s", message);
	entry_send(entry);
}

static void announce_one(const struct flip *flip)
{
	g_autofree char *place = flip_describe_place(flip);
	g_autoptr(GArray) entry = entry_new();

	add(entry, "MESSAGE", "%s flip at %#" PRIx64 ", %s: %s; see 'zebram flips'",
	    flip_source_names[flip->source], flip->address, place,
	    flip_pattern_names[flip->pattern]);
	add(entry, "MESSAGE_ID", FLIP_MESSAGE_ID);
	add(entry, "ZEBRAM_ADDRESS", "%#" PRIx64, flip->address);
	if (flip->row != FLIP_NO_ROW)
		add(entry, "ZEBRAM_ROW", "%u", flip->row);
	add(entry, "ZEBRAM_SOURCE", "%s", flip_source_names[flip->source]);
	add(entry, "ZEBRAM_PATTERN", "%s", flip_pattern_names[flip->pattern]);
	add(entry, "ZEBRAM_UNCORRECTED", "%d", flip->uncorrected);
	for (unsigned int i = 0; i < flip->nr_neighbours; i++) {
		const struct neighbour *near = &flip->neighbours[i];

		if (!near->suspect || near->owner.kind != OWNER_VM)
			continue;
		add(entry, "ZEBRAM_SUSPECT", "%s", near->owner.name);
		add(entry, "ZEBRAM_DISTANCE", "%u", near->distance);
		add(entry, "ZEBRAM_VIEW", "%s", near->view);
	}
	entry_send(entry);
}

/* A stuck cell is found in every pass, so it is announced the 1st, 2nd, 4th ... time. */
static bool is_news(const struct flip *flip)
{
	return flip->first == flip->last || !(flip->times & (flip->times - 1));
}

void announce_flips(const GArray *found)
{
	unsigned int news = 0;

	for (unsigned int i = 0; i < found->len; i++)
		if (is_news(flip_at(found, i)) && news++ < MOST_ENTRIES)
			announce_one(flip_at(found, i));
	if (news > MOST_ENTRIES)
		announce("%u more flips were found at the same time; see 'zebram flips'",
			 news - MOST_ENTRIES);
}
