// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The report names each fact that goes into it, and copies no firmware table whole. That is
 * what keeps serial numbers, asset tags, UUIDs and the host's name out of it.
 */
#include <stdlib.h>

#include "cmd/command.h"
#include "cmd/report.h"
#include "core/file.h"
#include "map/detect.h"
#include "map/registers.h"

#define REPORT_FORMAT "host-report-1"

static void set_from_file(json_object *report, const char *key, const char *root, const char *path)
{
	g_autofree char *full = g_build_filename(root, path, NULL);
	g_autofree char *text = file_read_value(full);

	json_set_text(report, key, text);
}

static void add_cpu(json_object *cpu, const Facts *facts)
{
	json_set_text(cpu, "vendor", facts->vendor);
	json_set_text(cpu, "name", facts->cpu_name);
	json_set_number(cpu, "family", facts->family);
	json_set_number(cpu, "model", facts->model);
	json_set_number(cpu, "stepping", facts->stepping);
}

static void add_dimms(json_object *dimms, const Facts *facts)
{
	for (unsigned int i = 0; i < facts->dimms->len; i++) {
		const struct dimm *dimm = &g_array_index(facts->dimms, struct dimm, i);
		json_object *entry = json_append_object(dimms);

		json_set_text(entry, "slot", dimm->slot);
		json_set_text(entry, "model", dimm->model);
		json_set_number(entry, "bytes", dimm->bytes);
		json_set_number(entry, "ddr", dimm->ddr);
		json_set_number(entry, "ranks", dimm->ranks);
		json_set_number(entry, "width", dimm->kind.width);
		json_set_bool(entry, "buffered", dimm->kind.buffering == DIMM_BUFFERED);
	}
}

static void add_layout(json_object *layout, const Facts *facts, const char *root)
{
	extents_json(layout, "ram", &facts->ram);
	json_set_number(layout, "pci_start", facts->pci_start);
	json_set_number(layout, "tolud", facts->tolud);
	json_set_number(layout, "remap_base", facts->remap_base);
	set_from_file(layout, "nodes", root, "sys/devices/system/node/online");
}

/* The registers go in even if the decoder refuses them, which is when we need them most. */
static bool add_registers(json_object *report, const Facts *facts, GError **error)
{
	json_object *dump = NULL;

	if (facts->registers.count) {
		char *text =
			dump_write(&facts->registers, "zebram " ZEBRAM_VERSION, facts->cpu_name);

		if (!text)
			return refuse(error, "out of memory");
		dump = json_tokener_parse(text);
		free(text);
	}
	json_object_object_add(report, "registers", dump);
	json_set_text(report, "no_registers", facts->no_registers);
	return true;
}

static void add_detection(json_object *detection, const Facts *facts)
{
	g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *board = detect_board(facts, doubts);
	g_autoptr(GError) refusal = NULL;
	g_autofree char *spec = detect_map(facts, board, doubts, &refusal);
	json_object *unconfirmed;

	json_set_text(detection, "map", spec);
	json_set_text(detection, "refusal", refusal ? refusal->message : NULL);
	unconfirmed = json_set_array(detection, "unconfirmed");
	for (unsigned int i = 0; i < doubts->len; i++)
		json_append_text(unconfirmed, doubts->pdata[i]);
}

static bool print_report(const Facts *facts, const char *root, GError **error)
{
	g_autoptr(json_object) report = json_object_new_object();

	json_set_text(report, "format", REPORT_FORMAT);
	json_set_text(report, "zebram", ZEBRAM_VERSION);
	set_from_file(report, "kernel", root, "proc/sys/kernel/osrelease");
	json_set_bool(report, "virtual", facts->virtual);
	add_cpu(json_set_object(report, "cpu"), facts);
	json_set_text(report, "firmware", facts->firmware);
	set_from_file(report, "firmware_decoder", root, "sys/class/misc/zebram-adxl/components");
	add_dimms(json_set_array(report, "dimms"), facts);
	add_layout(json_set_object(report, "layout"), facts, root);
	add_detection(json_set_object(report, "detection"), facts);
	if (!add_registers(report, facts, error))
		return false;
	json_print(report);
	return true;
}

static bool cmd_map_report(int argc, char **argv, GError **error)
{
	g_autofree char *given = NULL;
	g_autoptr(Facts) facts = NULL;
	gboolean json = false;
	const GOptionEntry options[] = {
		{ "root", 0, 0, G_OPTION_ARG_FILENAME, &given,
		  "Read a copy of another host's /proc and /sys", "FOLDER" },
		JSON_OPTION(&json),
		{ 0 },
	};
	const char *root = "/";

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	if (given)
		root = given;
	else
		registers_load_module();
	facts = facts_read(root);
	if (!*facts->vendor)
		return bad_input(
			error,
			"%s: its proc/cpuinfo names no x86 CPU; give the folder that holds proc and sys",
			root);
	if (!given && geteuid())
		notice("only root can read the DIMMs, the layout and the registers; run this as root");
	return print_report(facts, root, error);
}
DEFINE_COMMAND(cmd_map_report, .name = "map report",
	       .summary = "Print what is needed to support this host, without serial numbers");
