// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "map/fingerprint.h"

#define PART "(cpu|dimms|firmware|layout):[0-9a-f]{8}"

static void add_part(GString *fingerprint, const char *name, const char *text)
{
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	g_string_append_printf(fingerprint, "%s:%.8s ", name, digest);
}

/* Serial numbers stay out: a DIMM of the same model in the same slot keeps the map. */
static char *describe_dimms(const Facts *facts)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < facts->dimms->len; i++) {
		const struct dimm *dimm = &g_array_index(facts->dimms, struct dimm, i);

		g_string_append_printf(text, "%s/%s/%" PRIu64 "/%u/%u\n", dimm->slot, dimm->model,
				       dimm->bytes, dimm->ddr, dimm->ranks);
	}
	return g_string_free(text, false);
}

/* Firmware moves its small reservations from boot to boot, so the layout is only its outline. */
char *fingerprint_of(const Facts *facts)
{
	g_autofree char *cpu = g_strdup_printf("%s/%u/%u/%u", facts->vendor, facts->family,
					       facts->model, facts->stepping);
	g_autofree char *layout = g_strdup_printf("%" PRIu64 "/%" PRIu64 "/%s", facts->pci_start,
						  facts_ram_end(facts), facts->distances);
	g_autofree char *dimms = describe_dimms(facts);
	GString *fingerprint = g_string_new(NULL);

	add_part(fingerprint, "cpu", cpu);
	if (*dimms)
		add_part(fingerprint, "dimms", dimms);
	if (*facts->firmware)
		add_part(fingerprint, "firmware", facts->firmware);
	if (facts->ram.count)
		add_part(fingerprint, "layout", layout);
	return g_strchomp(g_string_free(fingerprint, false));
}

char *fingerprint_of_host(void)
{
	g_autoptr(Facts) facts = facts_read("/");

	return fingerprint_of(facts);
}

bool fingerprint_parse(const char *where, const char *value, void *target, GError **error)
{
	char *text = *(char **)target = g_strdelimit(g_ascii_strdown(value, -1), "\t", ' ');

	if (!g_regex_match_simple("^" PART "( +" PART "){0,3}$", text, G_REGEX_RAW, 0))
		return bad_input(
			error,
			"%s: not a fingerprint; remove the line, then run 'zebram map accept'",
			where);
	return true;
}

char *fingerprint_changes(const char *recorded, const char *now, bool lenient)
{
	g_auto(GStrv) parts = g_strsplit(recorded, " ", 0);
	GString *changes = g_string_new(NULL);

	for (char **part = parts; *part; part++) {
		g_autofree char *name = g_strndup(*part, strcspn(*part, ":"));

		if (!strstr(now, *part) && (!lenient || strstr(now, name)))
			g_string_append_printf(changes, "%s%s", changes->len ? ", " : "", name);
	}
	return g_string_free(changes, false);
}

/* Only root can read every part. Others may skip those, because they cannot place memory. */
bool fingerprint_check(const char *recorded, GError **error)
{
	g_autofree char *now = fingerprint_of_host();
	g_autofree char *changes = fingerprint_changes(recorded, now, geteuid());

	if (*changes)
		return refuse(
			error,
			"this host has changed since its map was chosen (%s), so the map may be wrong; compare it with 'zebram map detect', then keep it with 'zebram map accept' or replace it with 'zebram pool config --map MAP'",
			changes);
	return true;
}
