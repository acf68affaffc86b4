// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "remapper/bits.h"
#include "remapper/controller/dump.h"

int dump_add(struct dump *dump, struct dump_register entry)
{
	if (dump->count == dump->room) {
		size_t room = max_u64(2 * dump->room, 256);
		struct dump_register *grown = reallocarray(dump->registers, room, sizeof(*grown));

		if (!grown)
			return -ENOMEM;
		dump->registers = grown;
		dump->room = room;
	}
	dump->registers[dump->count++] = entry;
	return 0;
}

static int compare(const void *left, const void *right)
{
	const struct dump_register *a = left, *b = right;

	if (a->space != b->space)
		return (int)a->space - (int)b->space;
	if (a->unit != b->unit)
		return a->unit < b->unit ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

int dump_sort(struct dump *dump, struct remap_error *error)
{
	struct dump_register *last = dump->registers;

	if (!dump->count)
		return 0;
	qsort(dump->registers, dump->count, sizeof(*last), compare);
	for (size_t i = 1; i < dump->count; i++) {
		const struct dump_register *next = &dump->registers[i];

		if (compare(last, next))
			*++last = *next;
		else if (last->value != next->value)
			return remap_fail(error, EINVAL,
					  "register %#x of %s %s has two values; keep one",
					  next->address, dump_space_name(next->space),
					  dump_unit_name(next->space, next->unit).text);
	}
	dump->count = last - dump->registers + 1;
	return 0;
}

uint64_t dump_get(const struct dump *dump, enum dump_space space, uint32_t unit, uint32_t address)
{
	const struct dump_register key = { space, unit, address, 0 }, *found;

	if (!dump->count)
		return 0;
	found = bsearch(&key, dump->registers, dump->count, sizeof(key), compare);
	return found ? found->value : 0;
}

/* FNV-1a, over the eight bytes of @number. */
static uint64_t mix(uint64_t digest, uint64_t number)
{
	for (int shift = 0; shift < 64; shift += 8)
		digest = (digest ^ (uint8_t)(number >> shift)) * 0x100000001b3;
	return digest;
}

uint64_t dump_digest(const struct dump *dump)
{
	uint64_t digest = 0xcbf29ce484222325;

	for (size_t i = 0; i < dump->count; i++) {
		const struct dump_register *entry = &dump->registers[i];

		digest = mix(digest, entry->space);
		digest = mix(digest, (uint64_t)entry->unit << 32 | entry->address);
		digest = mix(digest, entry->value);
	}
	return max_u64(digest, 1);
}

void dump_free(struct dump *dump)
{
	free(dump->registers);
	*dump = (struct dump){ 0 };
}

const char *dump_space_name(enum dump_space space)
{
	static const char *const names[DUMP_SPACES] = { "msr", "pci", "df", "smn" };

	return names[space];
}

struct dump_unit_name dump_unit_name(enum dump_space space, uint32_t unit)
{
	struct dump_unit_name name;

	if (space == DUMP_PCI)
		snprintf(name.text, sizeof(name.text), "%04x:%02x:%02x.%x", unit >> 16,
			 unit >> 8 & 0xff, unit >> 3 & 0x1f, unit & 7);
	else if (space == DUMP_DF)
		snprintf(name.text, sizeof(name.text), "%u/%u/%u", unit >> 16, unit >> 8 & 0xff,
			 unit & 0xff);
	else
		snprintf(name.text, sizeof(name.text), "%u", unit);
	return name;
}

bool dump_parse_unit(enum dump_space space, const char *name, uint32_t *unit)
{
	/* A name is a few numbers. Each has so many bits, and all but the last a mark after it. */
	static const struct syntax {
		int base;
		uint8_t bits[4];
		char marks[4];
	} syntaxes[DUMP_SPACES] = {
		[DUMP_MSR] = { 10, { 16 }, "" },
		[DUMP_PCI] = { 16, { 16, 8, 5, 3 }, "::." },
		[DUMP_DF] = { 10, { 8, 8, 8 }, "//" },
		[DUMP_SMN] = { 10, { 8 }, "" },
	};
	const struct syntax *syntax = &syntaxes[space];

	*unit = 0;
	for (size_t i = 0; i < sizeof(syntax->bits) && syntax->bits[i]; i++) {
		char *rest;
		unsigned long number = strtoul(name, &rest, syntax->base);

		if (!isxdigit((unsigned char)*name) || rest == name || *rest != syntax->marks[i] ||
		    number >> syntax->bits[i])
			return false;
		*unit = *unit << syntax->bits[i] | number;
		name = rest + 1;
	}
	return true;
}
