// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <sys/ioctl.h>

#include "flips/record.h"
#include "flips/tripwires.h"
#include "map/load.h"
#include "pool/device.h"
#include "remapper/fences.h"

/* The module wants room for the words of a page. */
#define WORDS_AT_ONCE 1024

bool tripwires_of_fences(const struct layout *layout, struct extent_list *ranges, GError **error)
{
	struct remap_error cause;

	if (fences_list(layout, ranges, &cause))
		return refuse(error, "%s", cause.text);
	return true;
}

bool tripwires_around(const struct map *map, const struct extent_list *memory,
		      unsigned int fence_rows, struct extent_list *ranges, GError **error)
{
	struct layout_domain domain = { .policy = LAYOUT_FENCED, .fence_rows = fence_rows };
	const struct layout layout = { .map = map, .domains = &domain, .domain_count = 1 };
	bool good;

	extents_append(&domain.safe, memory);
	extent_list_normalize(&domain.safe);
	good = tripwires_of_fences(&layout, ranges, error);
	layout_domain_free(&domain);
	return good;
}

void tripwires_of_guard(const struct domain *domain, struct extent_list *ranges)
{
	for (unsigned int i = 0; i < domain->regions->len; i++) {
		const struct region *region = domain->regions->pdata[i];

		if (holds_tripwires(region->kind, region->file_bytes))
			extents_append(ranges, &region->extents);
	}
}

static void keep(GArray *found, uint64_t *more, struct flip flip)
{
	if (found->len < RECORD_MAX_FLIPS)
		g_array_append_val(found, flip);
	else
		++*more;
}

static void add_word(GArray *found, uint64_t *more, const struct zebram_flip *word)
{
	struct flip flip = flip_new(FLIP_FENCE, word->address);

	flip.uncorrected = !word->bits;
	if (flip.uncorrected)
		keep(found, more, flip);
	for (uint64_t left = word->bits; left; left >>= 8, flip.address++) {
		flip.mask = left & 0xff;
		flip.bits = __builtin_popcount(flip.mask);
		if (flip.mask)
			keep(found, more, flip);
	}
}

static bool scan_failed(GError **error)
{
	if (errno == ENOTTY)
		return refuse(error,
			      "the zebram module that is loaded has no tripwires; " RELOAD_MODULE);
	return device_failed("scan the tripwires", error);
}

bool tripwires_scan(int device, const struct extent_list *ranges, GArray *found, uint64_t *more,
		    GError **error)
{
	struct zebram_flip words[WORDS_AT_ONCE];

	for (size_t i = 0; i < ranges->count; i++) {
		uint64_t at = ranges->at[i].start, end = at + ranges->at[i].bytes;

		while (at < end) {
			struct zebram_scan scan = {
				.start = at,
				.bytes = MIN(end - at, ZEBRAM_MAX_SCAN_BYTES),
				.flips = (uintptr_t)words,
				.nr_flips = WORDS_AT_ONCE,
			};

			if (ioctl(device, ZEBRAM_POOL_SCAN, &scan))
				return scan_failed(error);
			for (unsigned int n = 0; n < scan.nr_flips; n++)
				add_word(found, more, &words[n]);
			at = scan.start;
		}
	}
	return true;
}
