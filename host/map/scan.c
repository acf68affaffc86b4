// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A piece is a stretch of addresses in one row. The lengths of the pieces repeat, however
 * their rows are numbered. So the scan asks about every page only until it sees the lengths
 * repeat. From then on it predicts each piece, and confirms it with three calls: at its first
 * line, at its last, and at a random line between. Every row number is the decoder's own.
 */
#include <inttypes.h>

#include "core/size.h"
#include "map/scan.h"

#define LINE_BYTES 64
/* One step in this many has all lines of its page decoded. */
#define THOROUGH_STEPS 256

#define LONGEST_PERIOD 64
#define REMEMBERED (4 * LONGEST_PERIOD)
/* A pattern counts once it has predicted a whole period, and at least this many pieces. */
#define LEAST_MATCHES 6

/*
 * Where the pattern changes, a wrong prediction can pass its three calls by chance. So a
 * predicted piece counts only after this many more have passed too.
 */
#define ON_PROBATION 16

/* The runs of an earlier scan that are asked about again before they are trusted. */
#define SPOT_CHECKS 64

struct progress {
	struct scan *scan;
	GRand *random;
	uint64_t steps, pieces;
	GArray *recent;	 /* struct map_run: the last pieces of this range, in order */
	size_t unproven; /* how many of those, at the end, are on probation */
};

static bool decode(struct scan *scan, uint64_t address, struct map_run *place, GError **error)
{
	scan->calls++;
	return scan->decode(scan->context, address, place, error);
}

static bool same_row(const struct map_run *a, const struct map_run *b)
{
	return a->row == b->row && a->group == b->group;
}

static uint64_t end_of(const struct map_run *run)
{
	return run->start + run->count * run->bytes;
}

/* Checks that the lines of @page from @first on are in the row of @piece. */
static bool check_page(struct scan *scan, uint64_t page, uint64_t first,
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
static bool bisect(struct scan *scan, const struct map_run *piece, uint64_t *last, uint64_t beyond,
		   GError **error)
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
static bool find_piece(struct progress *progress, struct map_run *piece, uint64_t end,
		       GError **error)
{
	struct scan *scan = progress->scan;
	uint64_t last = piece->start;

	if (!decode(scan, last, piece, error))
		return false;
	while (last < end - FRAME_BYTES) {
		uint64_t next = MIN(last + MAX(scan->step, FRAME_BYTES), end - FRAME_BYTES);
		struct map_run probe;

		if (progress->steps++ % THOROUGH_STEPS == 0 &&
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

static bool accept_piece(struct progress *progress, const struct map_run *piece, GError **error)
{
	struct scan *scan = progress->scan;
	GArray *runs = scan->runs;
	struct map_run *run = NULL;

	if (++progress->pieces > MAP_MAX_PIECES)
		return refuse(
			error,
			"the rows cut memory into more than the limit of %u pieces; " SCAN_FALLBACK,
			MAP_MAX_PIECES);
	if (runs->len)
		run = &g_array_index(runs, struct map_run, runs->len - 1);
	if (run && piece->start == end_of(run) && piece->bytes == run->bytes &&
	    piece->row == run->row + run->count && piece->group == run->group)
		run->count++;
	else
		g_array_append_vals(runs, piece, 1);
	scan->bytes += piece->bytes;
	return scan->advanced(scan->context, error);
}

/* The piece @back places from the end; 1 is the last. */
static const struct map_run *recent(const struct progress *progress, size_t back)
{
	return &g_array_index(progress->recent, struct map_run, progress->recent->len - back);
}

static void remember(struct progress *progress, const struct map_run *piece)
{
	if (progress->recent->len == 2 * REMEMBERED)
		g_array_remove_range(progress->recent, 0, REMEMBERED);
	g_array_append_vals(progress->recent, piece, 1);
}

/* The period that explains the most of the latest lengths, or 0 if none explains enough. */
static size_t find_period(const struct progress *progress)
{
	size_t best = 0, most = LEAST_MATCHES - 1;

	for (size_t period = 1; period <= LONGEST_PERIOD; period++) {
		size_t matches = 0;

		while (matches + period < progress->recent->len &&
		       recent(progress, matches + 1)->bytes ==
			       recent(progress, matches + 1 + period)->bytes)
			matches++;
		if (matches >= period && matches > most) {
			best = period;
			most = matches;
		}
	}
	return best;
}

static uint64_t random_below(struct progress *progress, uint64_t limit)
{
	return g_rand_double(progress->random) * limit;
}

/* Sets the row of the predicted @piece, and @holds if the decoder bears the prediction out. */
static bool confirm(struct progress *progress, struct map_run *piece, bool *holds, GError **error)
{
	uint64_t inside = random_below(progress, piece->bytes) & -LINE_BYTES;
	struct scan *scan = progress->scan;
	struct map_run last, middle;

	if (!decode(scan, piece->start, piece, error) ||
	    !decode(scan, end_of(piece) - LINE_BYTES, &last, error) ||
	    !decode(scan, piece->start + inside, &middle, error))
		return false;
	*holds = !same_row(piece, recent(progress, 1)) && same_row(piece, &last) &&
		 same_row(piece, &middle);
	return true;
}

/*
 * Predicts pieces until one fails or would pass @end, and sets @doubted to where that one ends.
 * Those still on probation are then forgotten, to be scanned page by page.
 */
static bool follow_pattern(struct progress *progress, size_t period, uint64_t end,
			   uint64_t *doubted, GError **error)
{
	for (;;) {
		struct map_run piece = { .start = end_of(recent(progress, 1)),
					 .bytes = recent(progress, period)->bytes,
					 .count = 1 };
		bool holds = false;

		*doubted = end_of(&piece);
		if (*doubted <= end && !confirm(progress, &piece, &holds, error))
			return false;
		if (!holds)
			break;
		remember(progress, &piece);
		if (progress->unproven < ON_PROBATION)
			progress->unproven++;
		else if (!accept_piece(progress, recent(progress, ON_PROBATION + 1), error))
			return false;
	}
	g_array_set_size(progress->recent, progress->recent->len - progress->unproven);
	progress->unproven = 0;
	return true;
}

static bool scan_range(struct progress *progress, uint64_t start, uint64_t end, GError **error)
{
	uint64_t doubted = start;

	g_array_set_size(progress->recent, 0);
	while (start < end) {
		struct map_run piece = { .start = start, .count = 1 };
		size_t period = 0;

		if (!find_piece(progress, &piece, end, error) ||
		    !accept_piece(progress, &piece, error))
			return false;
		remember(progress, &piece);
		if (!progress->scan->step && end_of(&piece) >= doubted)
			period = find_period(progress);
		if (period && !follow_pattern(progress, period, end, &doubted, error))
			return false;
		start = end_of(recent(progress, 1));
	}
	return true;
}

/* Forgets the runs of an earlier scan unless the decoder still gives the same answers. */
static bool check_earlier_runs(struct progress *progress, GError **error)
{
	GArray *runs = progress->scan->runs;

	for (int i = 0; i < SPOT_CHECKS && runs->len; i++) {
		const struct map_run *run =
			&g_array_index(runs, struct map_run, random_below(progress, runs->len));
		uint64_t offset = random_below(progress, run->count * run->bytes);
		struct map_run place;

		if (!decode(progress->scan, run->start + offset, &place, error))
			return false;
		if (place.group != run->group || place.row != run->row + offset / run->bytes) {
			notice("the firmware no longer agrees with the saved part of the scan; starting again");
			g_array_set_size(runs, 0);
		}
	}
	return true;
}

bool scan_ram(struct scan *scan, const struct extent_list *ram, GError **error)
{
	g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct map_run));
	/* The seed is fixed, so that the same host always gives the same table. */
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct progress progress = { .scan = scan, .random = random, .recent = pieces };
	uint64_t done = 0;

	if (!check_earlier_runs(&progress, error))
		return false;
	scan->bytes = 0;
	for (unsigned int i = 0; i < scan->runs->len; i++) {
		const struct map_run *run = &g_array_index(scan->runs, struct map_run, i);

		progress.pieces += run->count;
		scan->bytes += run->count * run->bytes;
		done = end_of(run);
	}
	for (const struct extent *range = ram->at; range < ram->at + ram->count; range++)
		if (!scan_range(&progress, MAX(range->start, done), range->start + range->bytes,
				error))
			return false;
	return true;
}
