// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram-bench flips: damages records where they lie in guard memory, and reads them back. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"
#include "flip-table.h"
#include "input/file.h"
#include "input/size.h"

#define MAX_TABLE_BYTES GIB
#include "record.h"

#define GUARD_PAGES 8192 /* enough that lines cool before they are used again */
#define MAX_RECORDS 40	 /* that fill two spans */
#define LINE 64

/* In order of gravity. A guard page gets the worst of its records. */
enum verdict {
	REPAIRED,
	LOST,
	WRONG,
	VERDICTS
};

struct replay {
	struct rig rig;
	struct page pages[MAX_RECORDS];
	u8 mask[ZINT_RECORD_MAX];
	u64 verdicts[VERDICTS];
	u64 seed;
	size_t span_bytes;
	bool compressed;
};

/* SplitMix64. */
static u64 draw(struct replay *replay)
{
	u64 x = replay->seed += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

/* Stores @words of noise followed by zeros. Returns the size of the record. */
static u32 store_noise(struct replay *replay, u32 slot, size_t words, u64 *offset)
{
	struct page *page = &replay->pages[slot];
	u32 bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(page->words); i++)
		page->words[i] = i < words ? draw(replay) : 0;
	rig_write(&replay->rig, slot, page);
	zstore_locate(replay->rig.store, slot, offset, &bytes);
	return bytes;
}

/* Packs the first record's span with records of all sizes, by offering it twice what fits. */
static u32 store_compressed(struct replay *replay, u64 *start)
{
	size_t offered = 0;
	u32 count;

	for (count = 0; count < MAX_RECORDS && offered < 2 * replay->span_bytes; count++) {
		size_t most = 500 >> draw(replay) % 4;
		u64 offset;

		offered += store_noise(replay, count, 2 + draw(replay) % most, &offset);
		if (!count)
			*start = offset;
	}
	return count;
}

static enum verdict read_back(struct replay *replay, u32 slot)
{
	struct page page;
	int failed = zstore_read(replay->rig.store, slot, &page);

	zstore_discard(replay->rig.store, slot);
	if (failed)
		return LOST;
	return memcmp(&page, &replay->pages[slot], sizeof(page)) ? WRONG : REPAIRED;
}

/* Applies the first @bytes of the mask, and clears it. */
static void replay_mask(struct replay *replay, size_t bytes)
{
	enum verdict worst = REPAIRED;
	u32 records = 1;
	u64 start = 0;
	u8 *guard;

	if (replay->compressed) {
		records = store_compressed(replay, &start);
		start += draw(replay) % ((replay->span_bytes - bytes) / LINE + 1) * LINE;
	} else {
		store_noise(replay, 0, ARRAY_SIZE(replay->pages->words), &start);
	}

	guard = (u8 *)replay->rig.config.guard + start;
	for (size_t i = 0; i < bytes; i++)
		guard[i] ^= replay->mask[i];
	memset(replay->mask, 0, bytes);

	for (u32 slot = 0; slot < records; slot++) {
		enum verdict verdict = read_back(replay, slot);

		worst = max(worst, verdict);
	}
	replay->verdicts[worst]++;
}

static void replay_table(struct replay *replay, const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) text = file_read(path, MAX_TABLE_BYTES, &error);
	struct flip_table table = { .text = text };
	int found;

	if (!text)
		errx(EXIT_BAD_INPUT, "%s", error->message);
	text_decode(text);
	while ((found = flip_table_next(&table, replay->mask)) > 0)
		replay_mask(replay, ZSTORE_PAGE_SIZE);
	if (found)
		errx(EXIT_BAD_INPUT,
		     "%s:%lu: not a list of flips; give bit offsets from 0 to 32767, such as '915- 2931+'",
		     path, table.line);
}

/* These fall on the parity too. */
static void replay_random(struct replay *replay, unsigned int flips)
{
	while (flips) {
		size_t bit = draw(replay) % (8 * replay->span_bytes);

		flips -= !(replay->mask[bit / 8] & 1U << (bit % 8));
		replay->mask[bit / 8] |= 1U << (bit % 8);
	}
	replay_mask(replay, replay->span_bytes);
}

static void print_verdicts(const u64 *verdicts, bool json)
{
	u64 pages = verdicts[REPAIRED] + verdicts[LOST] + verdicts[WRONG];
	json_object *report;

	if (!json) {
		printf("%" PRIu64 " pages: %" PRIu64 " repaired, %" PRIu64 " lost, %" PRIu64
		       " wrong\n",
		       pages, verdicts[REPAIRED], verdicts[LOST], verdicts[WRONG]);
		return;
	}
	report = json_object_new_object();
	report_add(report, "pages", pages);
	report_add(report, "repaired", verdicts[REPAIRED]);
	report_add(report, "lost", verdicts[LOST]);
	report_add(report, "wrong", verdicts[WRONG]);
	report_print(report);
}

int bench_flips(const struct options *options)
{
	const struct zint_profile *profile = options->profiles[0] ?: zint_profile_at(0);
	static struct replay replay;

	if (!*options->operands == !options->random_flips)
		errx(EXIT_BAD_INPUT, "flips: give either flip tables or --random");
	if (options->profile_count > 1)
		errx(EXIT_BAD_INPUT, "flips: give one --profile at a time");

	replay.seed = options->seed;
	replay.compressed = options->compressed;
	replay.span_bytes = zint_record_size(profile, ZSTORE_PAGE_SIZE);
	rig_open(&replay.rig, profile, GUARD_PAGES, 0, 1);
	for (char **path = options->operands; *path; path++)
		replay_table(&replay, *path);
	for (unsigned int i = 0; options->random_flips && i < options->samples; i++)
		replay_random(&replay, options->random_flips);
	rig_close(&replay.rig);

	print_verdicts(replay.verdicts, options->json);
	return 0;
}
