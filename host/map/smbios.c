// SPDX-License-Identifier: GPL-2.0-or-later
/* The Memory Device structures of an SMBIOS table (DMTF DSP0134). */
#include <string.h>

#include "core/size.h"
#include "map/facts.h"

#define HEADER_BYTES 4
#define MEMORY_ARRAY 16
#define MEMORY_DEVICE 17
#define END_OF_TABLE 127

/* Of the memory types. All of today's DRAM comes after DDR3, and all kinds of ROM together. */
#define TYPE_ROM 0x08
#define TYPE_EPROM 0x0c
#define TYPE_DDR3 0x18

#define DETAIL_REGISTERED (1 << 13)
#define DETAIL_UNBUFFERED (1 << 14)
#define DETAIL_LOAD_REDUCED (1 << 15)

enum offset {
	HANDLE = 0x02,
	ARRAY_USE = 0x05,
	/* The rest are those of a Memory Device. */
	ARRAY_HANDLE = 0x04,
	SIZE = 0x0c,
	DEVICE_LOCATOR = 0x10,
	BANK_LOCATOR = 0x11,
	MEMORY_TYPE = 0x12,
	TYPE_DETAIL = 0x13,
	MANUFACTURER = 0x17,
	PART_NUMBER = 0x1a,
	ATTRIBUTES = 0x1b,
	EXTENDED_SIZE = 0x1c,
};

/* Its fields, then strings that each end in a NUL, up to a last NUL at @end. */
struct structure {
	const uint8_t *fields;
	size_t length;
	const char *end;
};

/* Older versions have shorter structures. What they lack is 0. */
static uint32_t number_at(const struct structure *structure, enum offset offset, size_t bytes)
{
	uint32_t value = 0;

	if (offset + bytes <= structure->length)
		memcpy(&value, structure->fields + offset, bytes);
	return GUINT32_FROM_LE(value);
}

static const char *string_at(const struct structure *structure, enum offset offset)
{
	const char *string = (const char *)structure->fields + structure->length;
	uint32_t index = number_at(structure, offset, 1);

	for (uint32_t i = 1; i < index && string < structure->end; i++)
		string += strlen(string) + 1;
	return index ? string : "";
}

static uint64_t size_of(const struct structure *structure)
{
	uint32_t size = number_at(structure, SIZE, 2);

	if (size == 0x7fff)
		return (number_at(structure, EXTENDED_SIZE, 4) & INT32_MAX) * MIB;
	if (size == 0xffff)
		return 0;
	return (size & 0x7fff) * (size & 0x8000 ? KIB : MIB);
}

static void join_strings(char *to, size_t room, const struct structure *structure,
			 enum offset first, enum offset second)
{
	g_snprintf(to, room, "%s %s", string_at(structure, first), string_at(structure, second));
	for (char *c = g_strstrip(to); *c; c++)
		if (!g_ascii_isprint(*c))
			*c = '?';
}

/* SMBIOS has no field for the chips' width, but the large makers put it in DDR4's part numbers. */
static unsigned int ddr4_width(const char *model)
{
	static const struct {
		unsigned int width;
		const char *pattern;
	} parts[] = {
		/* Samsung */
		{ 4, "\\bM[34]\\d\\dA\\w\\w40" },
		{ 8, "\\bM[34]\\d\\dA\\w\\w43" },
		{ 16, "\\bM[34]\\d\\dA\\w\\w44" },
		/* SK hynix */
		{ 4, "\\bHMA\\w{8}4N" },
		{ 8, "\\bHMA\\w{8}8N" },
		{ 16, "\\bHMA\\w{8}6N" },
		/* Micron, which counts the chips */
		{ 4, "\\b(MTA)?36ASF" },
		{ 8, "\\b(MTA)?((8|16)ATF|9ASF)" },
		{ 16, "\\b(MTA)?4ATF" },
		/* Kingston and Crucial */
		{ 8, "\\b(KVR\\d\\d[NS]\\d\\d|CT\\d+G4[DS]F)[SD]8" },
		{ 16, "\\b(KVR\\d\\d[NS]\\d\\d|CT\\d+G4[DS]F)[SD]6" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (g_regex_match_simple(parts[i].pattern, model, G_REGEX_CASELESS, 0))
			return parts[i].width;
	return 0;
}

static struct dimm_kind kind_of(const struct structure *structure, const struct dimm *dimm)
{
	static const uint8_t types[UINT8_MAX + 1] = {
		[0x18] = DIMM_DDR3,  [0x1a] = DIMM_DDR4,  [0x22] = DIMM_DDR5,  [0x1b] = DIMM_LPDDR,
		[0x1c] = DIMM_LPDDR, [0x1d] = DIMM_LPDDR, [0x1e] = DIMM_LPDDR, [0x23] = DIMM_LPDDR,
	};
	uint32_t detail = number_at(structure, TYPE_DETAIL, 2);
	struct dimm_kind kind = { .type = types[number_at(structure, MEMORY_TYPE, 1)],
				  .ranks = dimm->ranks };

	if (detail & (DETAIL_REGISTERED | DETAIL_LOAD_REDUCED))
		kind.buffering = DIMM_BUFFERED;
	else if (detail & DETAIL_UNBUFFERED)
		kind.buffering = DIMM_UNBUFFERED;
	if (kind.type == DIMM_DDR4)
		kind.width = ddr4_width(dimm->model);
	return kind;
}

static void add_dimm(const struct structure *structure, GArray *dimms)
{
	static const uint8_t generations[UINT8_MAX + 1] = { [0x18] = 3, [0x1a] = 4, [0x22] = 5 };
	struct dimm dimm = {
		.bytes = size_of(structure),
		.ddr = generations[number_at(structure, MEMORY_TYPE, 1)],
		.ranks = number_at(structure, ATTRIBUTES, 1) & 0xf,
	};

	join_strings(dimm.slot, sizeof(dimm.slot), structure, BANK_LOCATOR, DEVICE_LOCATOR);
	join_strings(dimm.model, sizeof(dimm.model), structure, MANUFACTURER, PART_NUMBER);
	dimm.kind = kind_of(structure, &dimm);
	if (number_at(structure, SIZE, 2))
		g_array_append_val(dimms, dimm);
}

/* Reads the structure at *@at, and moves that past it. False at the end, or at any damage. */
static bool next_structure(const uint8_t *table, size_t size, size_t *at,
			   struct structure *structure)
{
	const char *nuls;

	if (size - *at < HEADER_BYTES || table[*at] == END_OF_TABLE)
		return false;
	*structure = (struct structure){ table + *at, table[*at + 1], NULL };
	if (structure->length < HEADER_BYTES || structure->length > size - *at)
		return false;
	nuls = memmem(table + *at + structure->length, size - *at - structure->length, "\0", 2);
	if (!nuls)
		return false;
	structure->end = nuls + 1;
	*at = structure->end + 1 - (const char *)table;
	return true;
}

/* The uses of a Physical Memory Array that are not the system's memory: video, flash and cache. */
static bool has_other_use(const struct structure *array)
{
	uint32_t use = number_at(array, ARRAY_USE, 1);

	return use == 4 || use == 5 || use == 7;
}

/*
 * Boards list their firmware's flash chip among the memory devices. Some also give real DIMMs
 * the type of a ROM, so that type counts only with a size that no DIMM has.
 */
static bool is_dimm(const struct structure *device, GHashTable *other_arrays)
{
	uint32_t type = number_at(device, MEMORY_TYPE, 1);
	uint64_t bytes = size_of(device);

	if (type >= TYPE_DDR3)
		return true;
	if (g_hash_table_contains(other_arrays,
				  GUINT_TO_POINTER(number_at(device, ARRAY_HANDLE, 2))))
		return false;
	if (type >= TYPE_ROM && type <= TYPE_EPROM)
		return bytes >= 512 * MIB;
	return !bytes || bytes > 64 * MIB;
}

void smbios_read_devices(const uint8_t *table, size_t size, Facts *facts)
{
	g_autoptr(GHashTable) other_arrays = g_hash_table_new(NULL, NULL);
	struct structure structure;

	for (size_t at = 0; next_structure(table, size, &at, &structure);)
		if (*structure.fields == MEMORY_ARRAY && has_other_use(&structure))
			g_hash_table_add(other_arrays,
					 GUINT_TO_POINTER(number_at(&structure, HANDLE, 2)));
	for (size_t at = 0, seen = 0; next_structure(table, size, &at, &structure);) {
		/* Each structure has a handle of 16 bits, so any further ones are damage. */
		if (seen++ > UINT16_MAX)
			break;
		if (*structure.fields != MEMORY_DEVICE)
			continue;
		add_dimm(&structure, facts->devices);
		if (is_dimm(&structure, other_arrays))
			add_dimm(&structure, facts->dimms);
	}
}
