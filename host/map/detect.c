// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>

#include "core/size.h"
#include "map/detect.h"
#include "map/load.h"
#include "remapper/format.h"

#define INTEL "GenuineIntel"
#define AMD "AuthenticAMD"

/* What the management engine may keep at the top of DRAM. */
#define MOST_STOLEN (256 * MIB)

#define doubt(doubts, ...) g_ptr_array_add(doubts, g_strdup_printf(__VA_ARGS__))

enum platform {
	UNKNOWN,
	SANDY,
	IVY_HASWELL,
	SKYLAKE,
	ALDER,
	RAPTOR,
	XEON,
	ZEN3,
	ZEN4
};

/* Only the models that share a memory controller with a measured one. */
static const struct cpu {
	const char *vendor;
	unsigned int family;
	uint8_t models[8];
	enum platform platform;
} cpus[] = {
	{ INTEL, 6, { 0x2a }, SANDY },
	{ INTEL, 6, { 0x3a, 0x3c, 0x45, 0x46 }, IVY_HASWELL },
	{ INTEL, 6, { 0x4e, 0x5e, 0x8e, 0x9e }, SKYLAKE },
	{ INTEL, 6, { 0x97, 0x9a }, ALDER },
	{ INTEL, 6, { 0xb7, 0xba, 0xbf }, RAPTOR },
	{ INTEL, 6, { 0x55, 0x6a, 0x6c, 0x8f, 0xad, 0xae, 0xaf, 0xcf }, XEON },
	{ AMD, 0x19, { 0x21, 0x50 }, ZEN3 },
	{ AMD, 0x19, { 0x61 }, ZEN4 },
};

/* Describes DIMMs that are all alike, and are spread evenly over the channels. */
struct population {
	unsigned int ddr, channels, dimms /* in each channel */, ranks, gib /* of each DIMM */;
};

/* Which profile fits which population. A size of 0 matches DIMMs of any size. */
static const struct rule {
	enum platform platform;
	struct population population;
	const char *profile;
} rules[] = {
	{ SKYLAKE, { 4, 1, 1, 1, 0 }, "skylake-family-1ch-1rank" },
	{ SKYLAKE, { 4, 1, 1, 2, 0 }, "skylake-family-1ch-2rank" },
	{ SKYLAKE, { 4, 2, 1, 1, 0 }, "skylake-family-2ch-1rank" },
	{ SKYLAKE, { 4, 2, 1, 2, 0 }, "skylake-family-2ch-2rank" },
	{ SKYLAKE, { 4, 2, 2, 1, 0 }, "skylake-family-2ch-2dimm-1rank" },
	{ SKYLAKE, { 4, 2, 2, 2, 0 }, "skylake-family-2ch-2dimm-2rank" },
	{ ALDER, { 4, 2, 1, 2, 32 }, "alderlake-ddr4-2ch-1dpc" },
	{ ALDER, { 4, 2, 2, 2, 32 }, "alderlake-ddr4-2ch-2dpc" },
	{ ALDER, { 5, 2, 1, 2, 32 }, "alder-raptorlake-ddr5-2ch" },
	{ RAPTOR, { 5, 2, 1, 2, 32 }, "alder-raptorlake-ddr5-2ch" },
	{ RAPTOR, { 5, 1, 1, 1, 8 }, "raptorlake-1dimm-1rank-8g" },
	{ RAPTOR, { 5, 1, 1, 1, 16 }, "raptorlake-1dimm-1rank-16g" },
	{ RAPTOR, { 5, 1, 1, 2, 32 }, "raptorlake-1dimm-2rank-32g" },
	{ ZEN3, { 4, 1, 1, 2, 32 }, "zen3-1dimm-2rank-32g" },
	{ ZEN4, { 5, 1, 1, 1, 8 }, "zen4-1dimm-1rank-8g" },
	{ ZEN4, { 5, 1, 1, 1, 16 }, "zen4-1dimm-1rank-16g" },
	{ ZEN4, { 5, 1, 1, 2, 32 }, "zen4-1dimm-2rank-32g" },
};

static enum platform platform_of(const Facts *facts)
{
	for (const struct cpu *cpu = cpus; cpu < cpus + G_N_ELEMENTS(cpus); cpu++)
		for (size_t i = 0; i < sizeof(cpu->models) && cpu->models[i]; i++)
			if (g_str_equal(facts->vendor, cpu->vendor) &&
			    facts->family == cpu->family && facts->model == cpu->models[i])
				return cpu->platform;
	return UNKNOWN;
}

bool detect_has_firmware_decoder(const Facts *facts)
{
	return platform_of(facts) == XEON;
}

/* The part of a slot's name that tells its channel: "Controller1-ChannelA", "DIMM_B", or NULL. */
static char *channel_of(const struct dimm *dimm)
{
	g_autoptr(GRegex) regex = g_regex_new(
		"controller ?\\d(.channel ?[a-h])?|channel[ _]?[a-h0-7](?!.*controller)|(dimm|ddr\\d)[ _-]?[a-h](?=\\d|\\b)",
		G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, dimm->slot, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

static bool count_channels(const GArray *dimms, struct population *population, GPtrArray *doubts,
			   GError **error)
{
	g_autofree char *first = channel_of(&g_array_index(dimms, struct dimm, 0));
	unsigned int in_first = 1, named = !!first;

	for (unsigned int i = 1; i < dimms->len; i++) {
		g_autofree char *channel = channel_of(&g_array_index(dimms, struct dimm, i));

		named += !!channel;
		in_first += !g_strcmp0(channel, first);
	}
	if (named < dimms->len && dimms->len > 1) {
		in_first = dimms->len / 2;
		doubt(doubts,
		      "the slots' names do not tell their channels; two channels are assumed");
	}
	population->dimms = in_first;
	population->channels = dimms->len / in_first;
	if (dimms->len % in_first == 0 && population->channels <= 2)
		return true;
	return refuse(
		error,
		"the %u DIMMs are not spread evenly over one or two channels, and no profile covers that; rearrange them, or " OTHER_WAYS,
		dimms->len);
}

static bool survey(const GArray *dimms, struct population *population, GPtrArray *doubts,
		   GError **error)
{
	const struct dimm *all = (const struct dimm *)dimms->data;

	if (!dimms->len)
		return refuse(
			error,
			"SMBIOS shows no DIMMs; run this as root, or choose a profile from 'zebram map list'");
	for (unsigned int i = 0; i < dimms->len; i++) {
		if (!all[i].ranks || !all[i].bytes || !all[i].ddr)
			return refuse(
				error,
				"SMBIOS does not show the DIMM in '%s' as DDR3, DDR4 or DDR5 of a known size and rank count; read its label, and choose a profile from 'zebram map list'",
				all[i].slot);
		if (all[i].ranks != all->ranks || all[i].bytes != all->bytes)
			return refuse(
				error,
				"the DIMMs in '%s' and '%s' differ in size or ranks, and no profile covers that; fit like DIMMs, or " OTHER_WAYS,
				all->slot, all[i].slot);
	}
	*population = (struct population){ .ddr = all->ddr,
					   .ranks = all->ranks,
					   .gib = all->bytes / GIB };
	return count_channels(dimms, population, doubts, error);
}

static char *name_for(enum platform platform, const struct population *have)
{
	if ((platform == SANDY || platform == IVY_HASWELL) && have->ddr == 3)
		return g_strdup_printf("%s-%uch-%udimm-%urank",
				       platform == SANDY ? "sandy" : "ivyhaswell", have->channels,
				       have->dimms, have->ranks);
	for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
		struct population wanted = rule->population;

		if (!wanted.gib)
			wanted.gib = have->gib;
		if (rule->platform == platform && !memcmp(&wanted, have, sizeof(wanted)))
			return g_strdup(rule->profile);
	}
	return g_strdup("");
}

static bool check_platform(enum platform platform, const Facts *facts, GError **error)
{
	if (platform == XEON)
		return refuse(
			error,
			"Xeon servers do not decode by XOR alone, so no profile fits; " OTHER_WAYS);
	if (platform != UNKNOWN)
		return true;
	return refuse(error, "no map is known for this CPU (family %#x, model %#x); " OTHER_WAYS,
		      facts->family, facts->model);
}

/*
 * DDR4 chips that are 16 bits wide have 8 banks, so their rows start one address
 * bit lower than in any profile. They make ranks of 2, 4 and 8 GiB. The narrower
 * chips make no rank of 2 GiB, and few DIMMs with one rank of 4 GiB.
 */
static bool check_banks(const GArray *dimms, GPtrArray *doubts, GError **error)
{
	bool doubtful = false;

	for (unsigned int i = 0; i < dimms->len; i++) {
		const struct dimm *dimm = &g_array_index(dimms, struct dimm, i);
		bool unknown = dimm->ddr == 4 && !dimm->kind.width;

		if (dimm->kind.width == 16 || (unknown && dimm->bytes <= 4 * GIB))
			return refuse(
				error,
				"the DIMM in '%s' %s x16 chips, which have 8 banks where the DDR4 profiles have 16; " OTHER_WAYS,
				dimm->slot, unknown ? "is so small that it may have" : "has");
		doubtful |= unknown && dimm->bytes <= dimm->ranks * 8 * GIB;
	}
	if (doubtful)
		doubt(doubts,
		      "the part numbers do not tell the chips' width; if a DIMM's label says x16, this map is false");
	return true;
}

char *platform_profile(const Facts *facts, GPtrArray *doubts, GError **error)
{
	enum platform platform = platform_of(facts);
	g_autofree char *name = NULL;
	struct population have;

	if (!check_platform(platform, facts, error) ||
	    !survey(facts->dimms, &have, doubts, error) ||
	    !check_banks(facts->dimms, doubts, error))
		return NULL;
	name = name_for(platform, &have);
	if (map_find_profile(name))
		return g_steal_pointer(&name);
	(void)refuse(
		error,
		"no profile covers this CPU with %u x %u DDR%u DIMMs of %u GiB and %u ranks; " OTHER_WAYS,
		have.channels, have.dimms, have.ddr, have.gib, have.ranks);
	return NULL;
}

static bool bridge_is_credible(const Facts *facts)
{
	uint64_t installed = facts_installed(facts);

	return facts->tolud && facts->tolud <= facts->pci_start && facts->remap_base <= installed &&
	       facts->remap_base + MOST_STOLEN >= installed;
}

static char *intel_board(const Facts *facts, GPtrArray *doubts)
{
	bool credible = bridge_is_credible(facts);

	if (!credible)
		doubt(doubts,
		      "the host bridge does not show where it moves memory; hole and top come from /proc/iomem and SMBIOS");
	return g_strdup_printf("hole=%#" PRIx64 ",top=%#" PRIx64,
			       credible ? facts->tolud : facts->pci_start,
			       credible ? facts->remap_base : facts_installed(facts));
}

char *detect_board(const Facts *facts, GPtrArray *doubts)
{
	if (facts->registers.count || !facts->pci_start || !facts->ram.count)
		return NULL;
	if (g_str_equal(facts->vendor, INTEL))
		return intel_board(facts, doubts);
	return g_strdup_printf("offset=%#" PRIx64, 4 * GIB - facts->pci_start);
}

/* Without hammering, all that we can test is whether the map describes all of the RAM. */
static bool check_layout(const char *spec, const struct map *map, const Facts *facts,
			 GPtrArray *doubts, GError **error)
{
	uint64_t address, end = map_phys_end(map);

	if (facts_find_unmapped(facts, map, &address))
		return refuse(
			error,
			"%s would fit the CPU and DIMMs, but has no DRAM at %#" PRIx64
			", where this host has RAM; find hole, top or offset in the firmware's setup",
			spec, address);
	if (end > facts_ram_end(facts))
		doubt(doubts,
		      "the last %s of the map are not RAM here; firmware or graphics may keep them, or the board's parameters are wrong",
		      human(end - facts_ram_end(facts)));
	return true;
}

static char *views_of(unsigned int features)
{
	GString *views = g_string_new(NULL);

	for (int feature = 0; feature < VIEW_FEATURES; feature++)
		if (features & 1u << feature)
			g_string_append_printf(views, "%s%s", views->len ? "+" : "",
					       view_feature_name(feature));
	return g_string_free(views, false);
}

/* The CPUs that have profiles take no x4 chips, so only the views depend on the DIMMs. */
static char *spec_of(const char *profile, const char *board, const Facts *facts)
{
	g_autofree char *views = NULL;
	struct dimm_needs needs;

	if (!facts_dimm_needs(facts, &needs) || needs.features == VIEW_ALL_FEATURES)
		return g_strjoin(",", profile, board, NULL);
	views = views_of(needs.features);
	return g_strdup_printf("%s,%s,views=%s", profile, board, views);
}

static void explain_defaults(const struct map *map, GPtrArray *doubts)
{
	g_autofree char *views = views_of(map->features);

	doubt(doubts, "how the DIMMs renumber rows was not measured; their kind allows %s", views);
	if (map->coupled)
		doubt(doubts,
		      "x4 DDR4 chips may open two rows at once, so rows %" PRIu64
		      " apart count as one; add ,coupled=no if yours do not",
		      map->coupled);
	if (map->guard_rows > LAYOUT_DEFAULT_GUARD_ROWS)
		doubt(doubts, "the memory is LPDDR or of an unknown type, so it gets %u guard rows",
		      map->guard_rows);
}

static bool check_decoded(const struct map *map, const Facts *facts, GPtrArray *doubts,
			  GError **error)
{
	struct layout layout = { .map = map };
	struct plan_accounts accounts;
	struct remap_error cause;
	uint64_t address;
	int err;

	if (facts_find_unmapped(facts, map, &address))
		return refuse(
			error,
			"the registers show no DRAM at %#" PRIx64
			", where this host has RAM, perhaps on a CXL device; take that offline, or " OTHER_WAYS,
			address);
	for (unsigned int i = 0; i < map->span_count; i++)
		extents_add(&layout.pool, map->spans[i].phys, map->spans[i].bytes);
	err = plan_account(&layout, 0, &accounts, &cause);
	extent_list_free(&layout.pool);
	if (err)
		return refuse(error, "%s", cause.text);
	doubt(doubts, "%s: %s", map->description, map->confidence);
	if (g_str_equal(facts->vendor, INTEL))
		doubt(doubts, "the registers do not show mirroring or rank sparing; keep both off");
	if (accounts.pool - accounts.free > accounts.pool / 100)
		doubt(doubts,
		      "a pool can use only %s of %s, since the rest lies in smaller rows; fit like DIMMs",
		      human(accounts.free), human(accounts.pool));
	explain_defaults(map, doubts);
	return true;
}

/* If the registers are refused, no profile is tried: it could only contradict them. */
static char *detect_from_registers(const Facts *facts, GPtrArray *doubts, GError **error)
{
	struct remap_error cause;
	struct map map;
	bool good;

	if (map_from_dump(&map, &facts->registers, NULL, &cause)) {
		(void)refuse(error, "the memory controller's registers: %s", cause.text);
		return NULL;
	}
	good = check_decoded(&map, facts, doubts, error);
	map_release(&map);
	return good ? g_strdup(MAP_REGISTERS) : NULL;
}

static char *detect_from_profiles(const Facts *facts, const char *board, GPtrArray *doubts,
				  GError **error)
{
	g_autofree char *profile = platform_profile(facts, doubts, error);
	g_autofree struct map *map = NULL;
	g_autofree char *spec = NULL;

	if (!profile)
		return NULL;
	if (!board) {
		(void)refuse(
			error,
			"%s fits, but /proc/iomem shows no addresses to find the PCI hole by; run this as root",
			profile);
		return NULL;
	}
	spec = spec_of(profile, board, facts);
	map = map_load_for_host(spec, error);
	if (!map) {
		(*error)->code = EXIT_NO;
		return NULL;
	}
	doubt(doubts, "the functions were not measured on this machine; their confidence is: %s",
	      map->confidence);
	doubt(doubts, "firmware settings for interleaving can change the map unseen");
	explain_defaults(map, doubts);
	if (!check_layout(spec, map, facts, doubts, error))
		return NULL;
	return g_steal_pointer(&spec);
}

char *detect_map(const Facts *facts, const char *board, GPtrArray *doubts, GError **error)
{
	struct dump_cpu cpu = { "", facts->family, facts->model };

	if (facts->registers.count)
		return detect_from_registers(facts, doubts, error);
	g_strlcpy(cpu.vendor, facts->vendor, sizeof(cpu.vendor));
	if (controller_knows(&cpu) && facts->no_registers)
		doubt(doubts, "%s", facts->no_registers);
	return detect_from_profiles(facts, board, doubts, error);
}
