// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever firmware and kernel tell of a host gives a fingerprint, and a profile or an error. */
#include "map/detect.h"
#include "map/facts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The text up to the first NUL is both cpuinfo and iomem, and the rest is the SMBIOS table. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *fingerprint = NULL, *parsed = NULL, *profile = NULL;
	g_autoptr(Facts) facts = facts_new(text, text);
	size_t table = MIN(strlen(text) + 1, size);
	g_autoptr(GError) error = NULL;

	facts->firmware = g_strdup(text);
	facts->distances = g_strdup("");
	smbios_read_devices(data + table, size - table, facts);
	fingerprint = fingerprint_of(facts);
	g_assert(fingerprint_parse("fuzz", fingerprint, &parsed, NULL));
	profile = platform_profile(facts, doubts, &error);
	g_assert(!profile != !error);
	return 0;
}
