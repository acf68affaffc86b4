// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Feeds the record reader. The first byte of the input chooses a profile. One
 * with a check reads a real record after damage, and must give the page or an
 * error. One without reads the input itself, and must stay within its buffers.
 */
#include <stdlib.h>

#include "parity.h"
#include "record.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#define MAX_PROFILES 32

/* With no check before them, these decoders see the input as it is. */
static const struct zint_profile unchecked[] = {
	{ .compression = ZINT_COMPRESSION_LZ4, .parity = &zint_rs16, .parity_first = true },
	{ .compression = ZINT_COMPRESSION_ZSTD },
};

static const struct zint_profile *profile_at(size_t index)
{
	if (index < ARRAY_SIZE(unchecked))
		return &unchecked[index];
	return zint_profile_at(index - ARRAY_SIZE(unchecked));
}

static void *heap_alloc(void *context, size_t bytes)
{
	void *memory = aligned_alloc(64, bytes);

	return memory ? memset(memory, 0, bytes) : NULL;
}

static void heap_free(void *context, void *memory, size_t bytes)
{
	free(memory);
}

static struct zint_codec *codec_for(size_t index)
{
	static const struct zint_allocator heap = { .alloc = heap_alloc, .free = heap_free };
	static const u8 key[ZINT_KEY_SIZE] = { 1 };
	static struct zint_codec *codecs[MAX_PROFILES];

	if (!codecs[index] && zint_codec_create(&codecs[index], profile_at(index), key, &heap))
		abort();
	return codecs[index];
}

static void read_input(struct zint_codec *codec, const u8 *data, size_t size)
{
	struct zint_seal seal = { .length = min(size, ZINT_PAGE_SIZE) };
	u8 page[ZINT_PAGE_SIZE];

	memset(codec->record, 0, ZINT_RECORD_MAX);
	memcpy(codec->record, data, min(size, ZINT_RECORD_MAX));
	zint_decode(codec, &seal, page);
}

/* A count, that many injuries of three bytes (a place and a mask), and the start of the page. */
static void read_damaged(struct zint_codec *codec, const u8 *data, size_t size)
{
	size_t injuries = min((size_t)data[0], (size - 1) / 3);
	size_t header = 1 + 3 * injuries;
	u8 page[ZINT_PAGE_SIZE] = { 0 }, back[ZINT_PAGE_SIZE];
	struct zint_seal seal = { .counter = 1 };
	size_t bytes;

	memcpy(page, data + header, min(size - header, sizeof(page)));
	if (zint_encode(codec, page, &seal))
		abort();
	bytes = zint_record_size(codec->profile, seal.length);
	for (const u8 *injury = data + 1; injury < data + header; injury += 3)
		codec->record[(injury[0] << 8 | injury[1]) % bytes] ^= injury[2];

	if (zint_decode(codec, &seal, back) < 0 ? !injuries : memcmp(back, page, sizeof(page)) != 0)
		abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct zint_codec *codec;

	if (size < 2 || !profile_at(data[0] % MAX_PROFILES))
		return 0;
	codec = codec_for(data[0] % MAX_PROFILES);
	if (zint_profile_is_safe(codec->profile))
		read_damaged(codec, data + 1, size - 1);
	else
		read_input(codec, data + 1, size - 1);
	return 0;
}
