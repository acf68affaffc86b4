// SPDX-License-Identifier: GPL-2.0-or-later
/* Reed-Solomon decoding by the kernel's library. */
#include <linux/rslib.h>

#include "rs.h"

struct zint_rs_decoder *zint_rs_decoder_create(unsigned int roots)
{
	return (struct zint_rs_decoder *)init_rs(8, ZINT_RS_FIELD, 0, 1, roots);
}

void zint_rs_decoder_destroy(struct zint_rs_decoder *decoder)
{
	free_rs((struct rs_control *)decoder);
}

bool zint_rs_decode(struct zint_rs_decoder *decoder, u8 *word)
{
	struct rs_control *control = (struct rs_control *)decoder;
	int i, roots = control->codec->nroots, data = ZINT_RS_WORD_SIZE - roots;
	u16 parity[ZINT_RS_MAX_ROOTS];

	for (i = 0; i < roots; i++)
		parity[i] = word[data + i];
	if (decode_rs8(control, word, parity, data, NULL, 0, NULL, 0, NULL) < 0)
		return false;
	for (i = 0; i < roots; i++)
		word[data + i] = parity[i];
	return true;
}
