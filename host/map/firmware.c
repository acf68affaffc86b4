// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Builds a table of all RAM, from the decoder in a Xeon's firmware.
 * It cannot be a part of RAM, since the rest might share that part's rows.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "core/file.h"
#include "core/size.h"
#include "map/detect.h"

#define DECODER "/dev/zebram-adxl"
#define COMPONENTS "/sys/class/misc/zebram-adxl/components"
#define MOST_COMPONENTS 500
/* All ones, in the 32 bits that every revision of ACPI gives an integer. */
#define NO_VALUE UINT32_MAX

#define LINE_BYTES 64
/* One step in this many has all lines of its page decoded. */
#define THOROUGH_STEPS 256

#define FALLBACK "run fenced VMs on the map 'stated,row-span=SIZE'"

struct scan {
	int decoder;
	unsigned int components;
	int row, socket, cache; /* which components they are, or -1 */
	uint64_t step, steps;
	GArray *runs; /* struct map_run */
};

static int index_of(char **names, const char *name)
{
	for (int i = 0; names[i]; i++)
		if (g_str_equal(names[i], name))
			return i;
	return -1;
}

static bool open_decoder(struct scan *scan, GError **error)
{
	g_autofree char *text = file_read_value(COMPONENTS);
	g_auto(GStrv) names = g_strsplit(text ?: "", "\n", MOST_COMPONENTS);

	if (!text)
		return refuse(
			error,
			"the firmware's decoder is not there; run 'modprobe zebram-adxl', which finds no device if the firmware has none");
	scan->components = g_strv_length(names);
	scan->row = index_of(names, "Row");
	scan->socket = index_of(names, "ProcessorSocketId");
	scan->cache = index_of(names, "NmChannelId");
	if (scan->row < 0 || scan->socket < 0)
		return refuse(
			error,
			"the firmware's decoder does not report %s; update the firmware, or " FALLBACK,
			scan->row < 0 ? "rows" : "sockets");
	scan->decoder = open(DECODER, O_RDONLY | O_CLOEXEC);
	if (scan->decoder < 0)
		return refuse(error, DECODER ": %s; run this as root", strerror(errno));
	return true;
}

/* Sets the row and the group of @place. */
static bool decode(const struct scan *scan, uint64_t address, struct map_run *place, GError **error)
{
	uint64_t values[MOST_COMPONENTS];

	if (pread(scan->decoder, values, scan->components * sizeof(*values), address) < 0)
		return refuse(
			error,
			"address %#" PRIx64
			": the firmware cannot decode it (%s); update the firmware, or " FALLBACK,
			address, strerror(errno));
	if (values[scan->row] >> MAP_MAX_FIELD_BITS || values[scan->socket] >= MAP_MAX_GROUPS)
		return refuse(
			error,
			"address %#" PRIx64
			": the firmware gives no row or no socket for it; update the firmware, or " FALLBACK,
			address);
	if (scan->cache >= 0 && (uint32_t)values[scan->cache] != NO_VALUE)
		return refuse(
			error,
			"address %#" PRIx64
			": DRAM is only a cache for it, so owners share rows; turn two-level memory off in the firmware's setup",
			address);
	place->row = values[scan->row];
	place->group = values[scan->socket];
	return true;
}

static bool same_row(const struct map_run *a, const struct map_run *b)
{
	return a->row == b->row && a->group == b->group;
}

/* Checks that the lines of @page from @first on are in the row of @piece. */
static bool check_page(const struct scan *scan, uint64_t page, uint64_t first,
		       const struct map_run *piece, GError **error)
{
	struct map_run line;

	for (uint64_t offset = first; offset < FRAME_BYTES; offset += LINE_BYTES) {
		if (!decode(scan, page + offset, &line, error))
			return false;
		if (!same_row(&line, piece))
			return refuse(
				error,
				"page %#" PRIx64
				" spans several %s, so no placement can isolate it; %s in the firmware's setup",
				page, line.group == piece->group ? "rows" : "sockets",
				line.group == piece->group ? "choose the open page policy"
							   : "turn node interleaving off");
	}
	return true;
}

/* Narrows the gap between the last page known to be in @piece and the first known not to be. */
static bool bisect(const struct scan *scan, const struct map_run *piece, uint64_t *last,
		   uint64_t beyond, GError **error)
{
	while (beyond - *last > FRAME_BYTES) {
		uint64_t middle = (*last + beyond) / 2 & -FRAME_BYTES;
		struct map_run probe;

		if (!decode(scan, middle, &probe, error))
			return false;
		if (same_row(&probe, piece))
			*last = middle;
		else
			beyond = middle;
	}
	return true;
}

/* Finds the row at piece->start, and for how many bytes it lasts before @end. */
static bool find_piece(struct scan *scan, struct map_run *piece, uint64_t end, GError **error)
{
	uint64_t last = piece->start;

	if (!decode(scan, last, piece, error))
		return false;
	while (last < end - FRAME_BYTES) {
		uint64_t next = MIN(last + scan->step, end - FRAME_BYTES);
		struct map_run probe;

		if (scan->steps++ % THOROUGH_STEPS == 0 &&
		    !check_page(scan, last, LINE_BYTES, piece, error))
			return false;
		if (!decode(scan, next, &probe, error))
			return false;
		if (!same_row(&probe, piece)) {
			if (!bisect(scan, piece, &last, next, error))
				return false;
			break;
		}
		last = next;
	}
	piece->bytes = last + FRAME_BYTES - piece->start;
	return check_page(scan, last, FRAME_BYTES - LINE_BYTES, piece, error);
}

static void add_piece(GArray *runs, const struct map_run *piece)
{
	struct map_run *run =
		runs->len ? &g_array_index(runs, struct map_run, runs->len - 1) : NULL;

	if (run && piece->start == run->start + run->count * run->bytes &&
	    piece->bytes == run->bytes && piece->row == run->row + run->count &&
	    piece->group == run->group)
		run->count++;
	else
		g_array_append_vals(runs, piece, 1);
}

static bool scan_ram(struct scan *scan, const struct extent_list *ram, GError **error)
{
	uint64_t total = extent_list_bytes(ram), done = 0, pieces = 0;

	if (!total)
		return refuse(error, "/proc/iomem shows no addresses; run this as root");
	for (const struct extent *range = ram->at; range < ram->at + ram->count; range++) {
		struct map_run piece = { .start = range->start, .count = 1 };

		for (uint64_t end = range->start + range->bytes; piece.start < end;
		     piece.start += piece.bytes) {
			if (!find_piece(scan, &piece, end, error))
				return false;
			if (++pieces > MAP_MAX_PIECES)
				return refuse(
					error,
					"the rows cut memory into more than the limit of %u pieces; " FALLBACK,
					MAP_MAX_PIECES);
			add_piece(scan->runs, &piece);
			if ((done + piece.bytes) / GIB > done / GIB)
				notice("decoded %s of %s", human(done + piece.bytes), human(total));
			done += piece.bytes;
		}
	}
	return true;
}

static void describe(struct map *map, const Facts *facts, uint64_t step)
{
	g_strlcpy(map->name, "firmware", sizeof(map->name));
	g_snprintf(map->source, sizeof(map->source), "the firmware's ADXL decoder: %s",
		   facts->firmware);
	g_strcanon(map->source, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " '.,:/()-_", ' ');
	g_snprintf(map->confidence, sizeof(map->confidence), "firmware, asked every %s%s",
		   human(step),
		   step > FRAME_BYTES ? "; a shorter piece of a row may have been missed" : "");
}

bool firmware_read_map(uint64_t step, struct map *map, struct plan_accounts *accounts,
		       GError **error)
{
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct map_run));
	struct scan scan = { .step = step, .runs = runs };
	struct layout layout = { .map = map };
	g_autoptr(Facts) facts = NULL;
	struct remap_error cause;
	bool good;

	if (!open_decoder(&scan, error))
		return false;
	facts = facts_read("/");
	if (facts->virtual)
		notice(FACTS_VM_WARNING);
	good = scan_ram(&scan, &facts->ram, error);
	close(scan.decoder);
	if (!good)
		return false;
	map->features = VIEW_ALL_FEATURES;
	map->run_count = runs->len;
	map->runs = g_memdup2(runs->data, runs->len * sizeof(*map->runs));
	describe(map, facts, step);
	layout.pool = facts->ram;
	if (map_finish(map, &cause) || plan_account(&layout, 0, accounts, &cause))
		return refuse(error, "the firmware's table: %s", cause.text);
	return true;
}
