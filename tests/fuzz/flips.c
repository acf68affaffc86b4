// SPDX-License-Identifier: GPL-2.0-or-later
/* The record of flips and the kernel's ECC events: any text is accepted or gets an error. */
#include "flips/ecc.h"
#include "flips/judge.h"
#include "flips/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_autoptr(json_object) written = json_object_new_object();
	g_autoptr(Record) record = NULL, again = NULL;
	g_autoptr(GError) error = NULL;
	struct flip flip;

	ecc_parse(text, &flip);
	record = record_parse("fuzz", text, &error);
	g_assert(!record != !error);
	if (!record)
		return 0;
	for (unsigned int i = 0; i < record->flips->len; i++)
		g_free(flip_describe_place(flip_at(record->flips, i)));
	g_array_unref(judge_culprits(record->flips));
	record_to_json(record, written);
	again = record_parse("fuzz", json_object_to_json_string(written), NULL);
	g_assert(again && again->flips->len == record->flips->len);
	return 0;
}
