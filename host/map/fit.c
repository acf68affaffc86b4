// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "core/size.h"
#include "map/fit.h"

#define INTEL "GenuineIntel"
#define COMPARE "compare it with 'zebram map detect'"

/* A rank of 131,072 rows. A row number holds 128 KiB of DDR4, and at least 256 KiB of DDR5. */
#define MOST_DDR4_RANK (16 * GIB)
#define MOST_DDR5_RANK (32 * GIB)

/* The DDR4 Xeons up to Cooper Lake take row bit 4 from bit 28 of the address in the rank. */
bool fit_rows_may_rise(const Facts *facts)
{
	static const uint8_t models[] = { 0x3f, 0x4f, 0x55, 0x56 };

	if (!g_str_equal(facts->vendor, INTEL) || facts->family != 6)
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(models); i++)
		if (facts->model == models[i])
			return false;
	return true;
}

/* What SMBIOS leaves out gets the careful choice: all of the memory may be one rank of DDR4. */
bool fit_banks_may_be_large(const Facts *facts)
{
	if (!facts->dimms->len)
		return extent_list_bytes(&facts->ram) > MOST_DDR4_RANK;
	for (unsigned int i = 0; i < facts->dimms->len; i++) {
		const struct dimm *dimm = &g_array_index(facts->dimms, struct dimm, i);
		uint64_t most = dimm->ddr == 5 ? MOST_DDR5_RANK : MOST_DDR4_RANK;
		uint64_t bytes = dimm->bytes;

		if (!bytes)
			bytes = extent_list_bytes(&facts->ram);
		if (bytes / MAX(dimm->ranks, 1) > most)
			return true;
	}
	return false;
}

static bool check_statement(const Facts *facts, const struct map *map, GError **error)
{
	if (!fit_rows_may_rise(facts))
		return refuse(
			error,
			"the stated map is false on this Xeon, whose row numbers do not rise with the address; run 'zebram map detect' for the way to a true map");
	/* Widening cannot help, because the fence would have to be as large as the bank. */
	if (map->features & (1u << VIEW_INVERT) && fit_banks_may_be_large(facts))
		return refuse(
			error,
			"the stated map is false here: these DIMMs may have 262,144 rows in a bank, where the view 'invert' joins rows from both ends; run 'zebram map detect' for the way to a true map, or leave 'invert' out of the views if the DIMMs are not registered DDR4");
	return true;
}

/* An emulator lists memory devices too, but none of a DDR type. */
static bool has_real_dimms(const Facts *facts)
{
	for (unsigned int i = 0; i < facts->dimms->len; i++)
		if (g_array_index(facts->dimms, struct dimm, i).ddr)
			return true;
	return false;
}

static bool check_vendor(const Facts *facts, const struct map *map, GError **error)
{
	bool intel = g_str_equal(facts->vendor, INTEL);
	enum map_board foreign = intel ? MAP_BOARD_AMD : MAP_BOARD_INTEL;

	if (!*facts->vendor)
		return true;
	/* "board=flat" may put any functions on an emulator, whose DRAM is a model of them. */
	if (map->board == foreign || (map->measured_on == foreign && has_real_dimms(facts)))
		return refuse(error, "the map is for %s boards, and this CPU is %s; " COMPARE,
			      intel ? "AMD" : "Intel", facts->vendor);
	return true;
}

static bool sizes_are_known(const Facts *facts)
{
	for (unsigned int i = 0; i < facts->dimms->len; i++)
		if (!g_array_index(facts->dimms, struct dimm, i).bytes)
			return false;
	return has_real_dimms(facts);
}

/* A false hole, top or offset gives wrong rows to all of the memory that the board moves. */
static bool check_board(const Facts *facts, const struct map *map, GError **error)
{
	uint64_t low_end = map->offset ? 4 * GIB - map->offset : map->hole;

	if (facts->pci_start && low_end > facts->pci_start)
		return refuse(error,
			      "the map has DRAM up to %#" PRIx64
			      ", but this host's PCI hole starts at %#" PRIx64 "; " COMPARE,
			      low_end, facts->pci_start);
	if (sizes_are_known(facts) && map->top > facts_installed(facts))
		return refuse(error, "the map's top is %s, but this host's DIMMs hold %s; " COMPARE,
			      human(map->top), human(facts_installed(facts)));
	return true;
}

/* The planner can keep a VM away only from those of the host's rows that the map describes. */
static bool check_coverage(const Facts *facts, const struct map *map, GError **error)
{
	uint64_t address;

	if (facts_find_unmapped(facts, map, &address))
		return refuse(error,
			      "the map does not describe this host's RAM at %#" PRIx64 "; " COMPARE,
			      address);
	return true;
}

bool fit_check(const Facts *facts, const struct map *map, bool virtual_rows, GError **error)
{
	if (virtual_rows)
		return check_coverage(facts, map, error);
	if (facts->virtual)
		return refuse(
			error, FACTS_VM_WARNING
			", or, for an experiment, add --virtual-rows to 'zebram pool reserve' or 'zebram pool config'");
	if (map->row_span && !check_statement(facts, map, error))
		return false;
	return check_vendor(facts, map, error) && check_coverage(facts, map, error) &&
	       check_board(facts, map, error);
}
