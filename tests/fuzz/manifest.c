// SPDX-License-Identifier: GPL-2.0-or-later
/* The decoder of text, the reader of key=value files, and the manifest that they yield. */
#include <stdio.h>
#include <stdlib.h>

#include "input/file.h"
#include "manifest.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Most inputs draw a message. The sanitizers' reports do not go through this stream. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	FILE *quiet = fopen("/dev/null", "we");

	if (quiet)
		stderr = quiet;
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GString) text = g_string_new_len((const char *)data, size);
	struct manifest manifest;

	text_decode(text);
	if (manifest_parse(&manifest, "input", text->str))
		return 0;
	if (!manifest.guard_bytes)
		return 0;
	if (!manifest.hops || manifest.hops > MANIFEST_MAX_HOPS || !manifest.line_limit ||
	    !manifest.window_ms)
		abort();
	for (unsigned int i = 0; i < manifest.hops; i++)
		if (manifest.pci_path[i].slot > 0x1f || manifest.pci_path[i].function > 7)
			abort();
	return 0;
}
