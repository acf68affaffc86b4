// SPDX-License-Identifier: GPL-2.0-or-later
/* What to tell a host that gets no map. Each way that is named can work on that host. */
#include "map/detect.h"
#include "map/fit.h"

#define FIRMWARE                                                                                   \
	"build a table from the firmware with 'modprobe zebram-adxl && zebram map firmware >FILE'"
#define REPORT "send us what 'zebram map report' prints"

static bool has_register_decoder(const Facts *facts)
{
	struct dump_cpu cpu = { "", facts->family, facts->model };

	/* The registers of Zen and Zen+ can be read, but the decoder refuses their fabric. */
	if (facts->family == 0x17 && facts->model < 0x30)
		return false;
	g_strlcpy(cpu.vendor, facts->vendor, sizeof(cpu.vendor));
	return controller_knows(&cpu);
}

/* Timing tools find XOR functions, and those cannot deal memory out to three or six channels. */
static bool may_decode_by_xor(const Facts *facts)
{
	return !(facts->dimms->len & (facts->dimms->len - 1));
}

static void add_statement(GString *way, const Facts *facts, const char *board)
{
	bool large_banks = fit_banks_may_be_large(facts);
	struct dimm_needs needs;

	if (large_banks && (!facts_dimm_needs(facts, &needs) || needs.features & 1u << VIEW_INVERT))
		return;
	g_string_append(way, "run fenced VMs on the map 'stated,row-span=SIZE");
	if (board)
		g_string_append_printf(way, ",%s", board);
	g_string_append(way, large_banks ? "' without the view 'invert', or " : "', or ");
}

static char *shortest_way(const Facts *facts, const char *board)
{
	GString *way;

	if (facts->virtual)
		return g_strdup(
			"run this on the bare machine; for an experiment, name a profile that is large enough, with ,board=flat and --virtual-rows");
	if (has_register_decoder(facts) && !facts->registers.count)
		return g_strconcat(
			"run 'zebram map registers' as root on that host, which prints a map or says what it lacks",
			detect_has_firmware_decoder(facts) ? ", or " FIRMWARE : "", NULL);
	if (detect_has_firmware_decoder(facts))
		return g_strdup(FIRMWARE);
	if (!fit_rows_may_rise(facts))
		return g_strdup("this Xeon's rows can be neither measured nor stated, so " REPORT);
	way = g_string_new(NULL);
	if (!facts->registers.count && may_decode_by_xor(facts))
		g_string_append(
			way,
			"measure it with a timing tool such as DRAMA, then run 'zebram map import' and 'zebram map verify', or ");
	add_statement(way, facts, board);
	g_string_append(way, REPORT);
	return g_string_free(way, false);
}

void detect_add_way(const Facts *facts, const char *board, GError *error)
{
	g_autofree char *way = shortest_way(facts, board);
	g_autofree char *cause = error->message;

	if (g_str_has_suffix(cause, OTHER_WAYS))
		error->message = g_strconcat(cause, ": ", way, NULL);
	else
		error->message = g_strconcat(cause, "; failing that, " OTHER_WAYS ": ", way, NULL);
}
