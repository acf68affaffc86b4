// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Builds a table of all RAM, from the decoder in a Xeon's firmware.
 * It cannot be a part of RAM, since the rest might share that part's rows.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/file.h"
#include "core/size.h"
#include "map/detect.h"
#include "map/load.h"
#include "map/scan.h"
#include "remapper/format.h"

#define DECODER "/dev/zebram-adxl"
#define COMPONENTS "/sys/class/misc/zebram-adxl/components"
#define MOST_COMPONENTS 500
/* All ones, in the 32 bits that every revision of ACPI gives an integer. */
#define NO_VALUE UINT32_MAX

/* A reboot empties /run, as it should: the firmware may then lay memory out differently. */
#define SAVED_FOLDER "/run/zebram"
#define SAVED SAVED_FOLDER "/firmware-scan.map"
#define SAVED_LIMIT (512 * MIB)
#define CHECKPOINT_US (5 * (int64_t)G_USEC_PER_SEC)

struct firmware {
	int decoder;
	unsigned int components;
	int row, socket, cache; /* which components they are, or -1 */
	struct scan scan;
	char subject[MAP_TEXT_BYTES]; /* the step and the host; a saved scan must have the same */
	uint64_t total_bytes;
	int64_t checkpoint_us;	   /* when progress was last shown and saved */
	uint64_t checkpoint_bytes; /* and how far it was */
};

static volatile sig_atomic_t interrupted;

static int index_of(char **names, const char *name)
{
	for (int i = 0; names[i]; i++)
		if (g_str_equal(names[i], name))
			return i;
	return -1;
}

static bool open_decoder(struct firmware *firmware, GError **error)
{
	g_autofree char *text = file_read_value(COMPONENTS);
	g_auto(GStrv) names = g_strsplit(text ?: "", "\n", MOST_COMPONENTS);

	if (!text)
		return refuse(
			error,
			"the firmware's decoder is not there; run 'modprobe zebram-adxl', which finds no device if the firmware has none");
	firmware->components = g_strv_length(names);
	firmware->row = index_of(names, "Row");
	firmware->socket = index_of(names, "ProcessorSocketId");
	firmware->cache = index_of(names, "NmChannelId");
	if (firmware->row < 0 || firmware->socket < 0)
		return refuse(
			error,
			"the firmware's decoder does not report %s; update the firmware, or " SCAN_FALLBACK,
			firmware->row < 0 ? "rows" : "sockets");
	firmware->decoder = open(DECODER, O_RDONLY | O_CLOEXEC);
	if (firmware->decoder < 0)
		return refuse(error, DECODER ": %s; run this as root", strerror(errno));
	return true;
}

static bool decode(void *context, uint64_t address, struct map_run *place, GError **error)
{
	const struct firmware *firmware = context;
	uint64_t values[MOST_COMPONENTS];

	if (pread(firmware->decoder, values, firmware->components * sizeof(*values), address) < 0)
		return refuse(
			error,
			"address %#" PRIx64
			": the firmware cannot decode it (%s); update the firmware, or " SCAN_FALLBACK,
			address, strerror(errno));
	if (values[firmware->row] >> MAP_MAX_FIELD_BITS ||
	    values[firmware->socket] >= MAP_MAX_GROUPS)
		return refuse(
			error,
			"address %#" PRIx64
			": the firmware gives no row or no socket for it; update the firmware, or " SCAN_FALLBACK,
			address);
	if (firmware->cache >= 0 && (uint32_t)values[firmware->cache] != NO_VALUE)
		return refuse(
			error,
			"address %#" PRIx64
			": DRAM is only a cache for it, so owners share rows; turn two-level memory off in the firmware's setup",
			address);
	place->row = values[firmware->row];
	place->group = values[firmware->socket];
	return true;
}

/* The part that is done is saved as a map. It tells where to hammer, so only root may read it. */
static bool save(const struct firmware *firmware)
{
	const GArray *runs = firmware->scan.runs;
	struct map map = { .runs = (struct map_run *)runs->data,
			   .run_count = runs->len,
			   .partial = true };
	char *text;
	bool good;

	g_strlcpy(map.description, firmware->subject, sizeof(map.description));
	text = map_write(&map);
	good = text && !g_mkdir_with_parents(SAVED_FOLDER, 0755) &&
	       g_file_set_contents_full(SAVED, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
					NULL);
	free(text);
	return good;
}

/* A saved scan that cannot be used costs only time, so it is passed over. */
static void resume(struct firmware *firmware)
{
	g_autoptr(GString) text = file_read(SAVED, SAVED_LIMIT, NULL);
	struct remap_error cause;
	struct map map;

	if (!text || map_read(&map, text->str, &cause))
		return;
	if (g_str_equal(map.description, firmware->subject)) {
		g_array_append_vals(firmware->scan.runs, map.runs, map.run_count);
		firmware->checkpoint_bytes = map_dram_bytes(&map);
		notice("resuming after %s", human(firmware->checkpoint_bytes));
	}
	map_release(&map);
}

static void show_progress(const struct firmware *firmware, int64_t now_us)
{
	uint64_t done = firmware->scan.bytes, left = firmware->total_bytes - done;
	uint64_t gained = done - MIN(firmware->checkpoint_bytes, done - 1);
	double seconds = (double)(now_us - firmware->checkpoint_us) / G_USEC_PER_SEC;

	notice("decoded %s of %s; about %.0f s to go", human(done), human(firmware->total_bytes),
	       seconds * left / gained);
}

static bool advanced(void *context, GError **error)
{
	struct firmware *firmware = context;
	int64_t now_us = g_get_monotonic_time();

	if (interrupted && !save(firmware))
		return refuse(error, "interrupted, and " SAVED
				     " cannot be written; make room in /run, and start again");
	if (interrupted)
		return refuse(error,
			      "interrupted after %s of %s; run the same command again to resume",
			      human(firmware->scan.bytes), human(firmware->total_bytes));
	if (now_us - firmware->checkpoint_us < CHECKPOINT_US)
		return true;
	show_progress(firmware, now_us);
	if (!save(firmware))
		notice(SAVED " cannot be written, so this scan could not be resumed");
	firmware->checkpoint_us = g_get_monotonic_time();
	firmware->checkpoint_bytes = firmware->scan.bytes;
	return true;
}

static void interrupt(int number)
{
	interrupted = true;
}

static bool scan_host(struct firmware *firmware, const Facts *facts, GError **error)
{
	const struct sigaction action = { .sa_handler = interrupt,
					  .sa_flags = SA_RESETHAND | SA_RESTART };
	g_autofree char *fingerprint = fingerprint_of(facts);

	firmware->total_bytes = extent_list_bytes(&facts->ram);
	if (!firmware->total_bytes)
		return refuse(error, "/proc/iomem shows no addresses; run this as root");
	g_snprintf(firmware->subject, sizeof(firmware->subject),
		   "step %" PRIu64 ", RAM %" PRIu64 ", %s", firmware->scan.step,
		   firmware->total_bytes, fingerprint);
	resume(firmware);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	firmware->checkpoint_us = g_get_monotonic_time();
	if (!scan_ram(&firmware->scan, &facts->ram, error))
		return false;
	unlink(SAVED);
	notice("decoded %s with %" PRIu64 " calls", human(firmware->total_bytes),
	       firmware->scan.calls);
	return true;
}

static void describe(struct map *map, const Facts *facts, uint64_t step)
{
	g_strlcpy(map->name, "firmware", sizeof(map->name));
	g_snprintf(map->source, sizeof(map->source), "the firmware's ADXL decoder: %s",
		   facts->firmware);
	g_strcanon(map->source, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " '.,:/()-_", ' ');
	if (!step)
		g_strlcpy(
			map->confidence,
			"firmware, asked at both ends and one inner line of each piece of a row; a stray page within a piece may have been missed",
			sizeof(map->confidence));
	else
		g_snprintf(map->confidence, sizeof(map->confidence), "firmware, asked every %s%s",
			   human(step),
			   step > FRAME_BYTES ? "; a shorter piece of a row may have been missed"
					      : "");
}

bool firmware_read_map(uint64_t step, struct map *map, struct plan_accounts *accounts,
		       GError **error)
{
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct map_run));
	struct firmware firmware = { .scan = { decode, advanced, &firmware, step, runs } };
	struct layout layout = { .map = map };
	g_autoptr(Facts) facts = NULL;
	struct remap_error cause;
	struct dimm_needs needs;
	bool good;

	if (!open_decoder(&firmware, error))
		return false;
	facts = facts_read("/");
	if (facts->virtual)
		notice(FACTS_VM_WARNING);
	good = scan_host(&firmware, facts, error);
	close(firmware.decoder);
	if (!good)
		return false;
	map->features = VIEW_ALL_FEATURES;
	if (facts_dimm_needs(facts, &needs))
		dimm_needs_apply(&needs, map);
	map->run_count = runs->len;
	map->runs = g_memdup2(runs->data, runs->len * sizeof(*map->runs));
	describe(map, facts, step);
	layout.pool = facts->ram;
	if (map_finish(map, &cause) || plan_account(&layout, 0, accounts, &cause))
		return refuse(error, "the firmware's table: %s", cause.text);
	return true;
}
