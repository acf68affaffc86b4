// SPDX-License-Identifier: GPL-2.0-or-later
/* A dump of a memory controller's registers, as a map. */
#include <string.h>

#include "remapper/bits.h"
#include "remapper/controller/controller.h"
#include "remapper/formats/reader.h"

bool registers_recognize(const char *text)
{
	return blacksmith_recognize(text) && strcasestr(text, "\"" DUMP_FORMAT_PREFIX);
}

int registers_decode(struct map *map, const struct dump *dump, struct remap_error *error)
{
	struct controller controller __cleanup(controller_close) = { 0 };
	int err = controller_open(&controller, dump, error);

	if (err)
		return err;
	reader_copy_text(map->name, MAP_REGISTERS);
	return controller_tabulate(&controller, map, error);
}

int registers_read(struct map *map, char *text, struct remap_error *error)
{
	struct dump dump __cleanup(dump_free) = { 0 };
	int err;

	reader_blank_comments(text);
	err = dump_read(&dump, text, error);
	if (err)
		return err;
	return registers_decode(map, &dump, error);
}
