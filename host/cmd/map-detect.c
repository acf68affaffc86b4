// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram map detect. It only proposes: what goes into host.conf is the operator's choice. */
#include <inttypes.h>
#include <stdio.h>

#include "cmd/command.h"
#include "core/json.h"
#include "core/size.h"
#include "map/fingerprint.h"
#include "map/load.h"
#include "map/platforms.h"

/* What the management engine may keep at the top of DRAM. */
#define MOST_STOLEN (256 * MIB)

#define doubt(doubts, ...) g_ptr_array_add(doubts, g_strdup_printf(__VA_ARGS__))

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

/* NULL if the layout is hidden. */
static char *board_of(const Facts *facts, GPtrArray *doubts)
{
	if (!facts->pci_start || !facts->ram.count)
		return NULL;
	if (g_str_equal(facts->vendor, "GenuineIntel"))
		return intel_board(facts, doubts);
	return g_strdup_printf("offset=%#" PRIx64, 4 * GIB - facts->pci_start);
}

/* The one test of a proposal that needs no hammering: it must explain all the RAM there is. */
static bool check_layout(const char *spec, const struct map *map, const Facts *facts,
			 GPtrArray *doubts, GError **error)
{
	uint64_t address, end = 0;

	if (facts_find_unmapped(facts, map, &address))
		return refuse(
			error,
			"%s would fit the CPU and DIMMs, but has no DRAM at %#" PRIx64
			", where this host has RAM; find hole, top or offset in the firmware's setup",
			spec, address);
	for (unsigned int i = 0; i < map->span_count; i++)
		end = MAX(end, map->spans[i].phys + map->spans[i].bytes);
	if (end > facts_ram_end(facts))
		doubt(doubts,
		      "the last %s of the map are not RAM here; firmware or graphics may keep them, or the board's parameters are wrong",
		      human(end - facts_ram_end(facts)));
	return true;
}

static char *propose(const Facts *facts, const char *board, GPtrArray *doubts, GError **error)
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
	spec = g_strjoin(",", profile, board, NULL);
	map = map_load_for_host(spec, error);
	if (!map) {
		(*error)->code = EXIT_NO;
		return NULL;
	}
	doubt(doubts, "the functions were not measured on this machine; their confidence is: %s",
	      map->confidence);
	doubt(doubts,
	      "firmware settings for interleaving, and the chips' width, can change the map unseen");
	doubt(doubts,
	      "how the DIMMs renumber rows is unknown, so all views apply; coupled rows are not assumed");
	return check_layout(spec, map, facts, doubts, error) ? g_steal_pointer(&spec) : NULL;
}

static void print_text(const Facts *facts, const char *board, const char *spec,
		       const GPtrArray *doubts)
{
	printf("%-12s %s (family %#x, model %#x)\n", "cpu", facts->cpu_name, facts->family,
	       facts->model);
	for (unsigned int i = 0; i < facts->dimms->len; i++) {
		const struct dimm *dimm = &g_array_index(facts->dimms, struct dimm, i);

		printf("%-12s %s: %s, ranks %u, %s\n", "dimm", dimm->slot, human(dimm->bytes),
		       dimm->ranks, dimm->model);
	}
	printf("%-12s %s\n", "board", board ?: "unknown");
	printf("%-12s %s\n", "map", spec ?: "none");
	for (unsigned int i = 0; i < doubts->len; i++)
		printf("%-12s %s\n", "unconfirmed", (char *)doubts->pdata[i]);
	if (spec)
		printf("\nTo use it: zebram pool reserve --map %s --size SIZE --save\n", spec);
}

static void print_json(const Facts *facts, const char *board, const char *spec,
		       const GPtrArray *doubts)
{
	g_autoptr(json_object) report = json_object_new_object();
	g_autofree char *fingerprint = fingerprint_of(facts);
	json_object *dimms, *unconfirmed;

	json_set_text(report, "map", spec);
	json_set_text(report, "board", board);
	json_set_text(report, "cpu", facts->cpu_name);
	json_set_bool(report, "virtual", facts->virtual);
	json_set_text(report, "fingerprint", fingerprint);
	dimms = json_set_array(report, "dimms");
	for (unsigned int i = 0; i < facts->dimms->len; i++) {
		const struct dimm *dimm = &g_array_index(facts->dimms, struct dimm, i);
		json_object *entry = json_append_object(dimms);

		json_set_text(entry, "slot", dimm->slot);
		json_set_text(entry, "model", dimm->model);
		json_set_number(entry, "bytes", dimm->bytes);
		json_set_number(entry, "ranks", dimm->ranks);
	}
	unconfirmed = json_set_array(report, "unconfirmed");
	for (unsigned int i = 0; i < doubts->len; i++)
		json_append_text(unconfirmed, doubts->pdata[i]);
	json_print(report);
}

static bool cmd_map_detect(int argc, char **argv, GError **error)
{
	g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *root = NULL, *board = NULL, *spec = NULL;
	g_autoptr(Facts) facts = NULL;
	gboolean json = false;
	const GOptionEntry options[] = {
		{ "root", 0, 0, G_OPTION_ARG_FILENAME, &root,
		  "Read a copy of another host's /proc and /sys", "FOLDER" },
		JSON_OPTION(&json),
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	facts = facts_read(root ?: "/");
	if (!*facts->vendor)
		return bad_input(
			error,
			"%s: its proc/cpuinfo names no x86 CPU; give the folder that holds proc and sys",
			root ?: "/");
	if (facts->virtual)
		notice(FACTS_VM_WARNING);
	board = board_of(facts, doubts);
	spec = propose(facts, board, doubts, error);
	(json ? print_json : print_text)(facts, board, spec, doubts);
	return spec;
}
DEFINE_COMMAND(cmd_map_detect, .name = "map detect",
	       .summary = "Propose a map for this host, and say what is unconfirmed");
