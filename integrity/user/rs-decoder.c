// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reed-Solomon decoding by libfec. Its tables are on the heap, where they need
 * not be trusted: a wrong repair fails the record's check.
 */
#include <fec.h>

#include "backend.h"

struct zint_rs_decoder *zint_rs_decoder_create(unsigned int roots)
{
	return init_rs_char(8, ZINT_RS_FIELD, 0, 1, roots, 0);
}

void zint_rs_decoder_destroy(struct zint_rs_decoder *decoder)
{
	free_rs_char(decoder);
}

bool zint_rs_decode(struct zint_rs_decoder *decoder, u8 *word)
{
	return decode_rs_char(decoder, word, NULL, 0) >= 0;
}
