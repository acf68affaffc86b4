// SPDX-License-Identifier: GPL-2.0-or-later
/* Any dump is refused, or gives a table of all RAM that agrees with the decoder. */
#include "registers.h"

#define MOST_PIECES_TO_FINISH 100000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static bool parse(struct dump *dump, const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct remap_error error;
	int err;

	require(text);
	err = dump_read(dump, text, &error);
	free(text);
	return !err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dump dump __cleanup(dump_free) = { 0 };

	if (parse(&dump, data, size))
		try_dump(&dump, MOST_PIECES_TO_FINISH);
	return 0;
}

/* Damages one register, or sets one that is near it and not listed. */
static void damage(struct dump *dump, unsigned int *seed)
{
	struct dump_register *entry = &dump->registers[rand_r(seed) % dump->count];
	struct dump_register near = *entry;

	near.address += rand_r(seed) % 64 * 4;
	near.value = BIT(rand_r(seed) % 32) | 1;
	if (rand_r(seed) % 4 == 0 && !dump_get(dump, near.space, near.unit, near.address))
		require(!dump_add(dump, near));
	else
		LLVMFuzzerMutate((uint8_t *)&entry->value, entry->space == DUMP_MSR ? 8 : 4,
				 entry->space == DUMP_MSR ? 8 : 4);
}

/* Most changes to the text would only break the JSON, so most are made to the registers. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	struct dump dump __cleanup(dump_free) = { 0 };
	char *text;

	if (rand_r(&seed) % 8 == 0 || !parse(&dump, data, size) || !dump.count)
		return LLVMFuzzerMutate(data, size, room);
	damage(&dump, &seed);
	text = dump_write(&dump, "", "");
	require(text);
	size = 0;
	for (const char *c = text; *c && size < room; c++)
		if (*c != ' ' && *c != '\n')
			data[size++] = *c;
	free(text);
	return size;
}
