/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What must hold for any dump, however damaged. The fuzzer and a unit test share it. */
#ifndef ZEBRAM_FUZZ_REGISTERS_H
#define ZEBRAM_FUZZ_REGISTERS_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "remapper/bits.h"
#include "remapper/controller/controller.h"

#define RUNS_TO_COMPARE 8

static void require(bool condition)
{
	if (!condition)
		abort();
}

/* The runs list all of RAM once, and have the rows that the decoder gives. */
static void check_runs(const struct controller *controller, const struct map *map)
{
	uint64_t unlisted = 0, end = 0;

	for (size_t i = 0; i < CONTROLLER_MAX_RAM_RANGES; i++)
		unlisted += controller->ram[i].bytes;
	for (size_t i = 0; i < map->run_count; i++) {
		const struct map_run *run = &map->runs[i];
		struct controller_place place;
		struct remap_error error;

		require(run->start >= end && run->bytes && run->count);
		require(!((run->start | run->bytes) % BIT(MAP_FRAME_BITS)));
		end = run->start + run->count * run->bytes;
		unlisted -= end - run->start;
		if (i % (map->run_count / RUNS_TO_COMPARE + 1))
			continue;
		require(!controller_locate(controller, end - 1, &place, &error));
		require(place.row == run->row + run->count - 1);
	}
	require(!unlisted);
}

/* True if @dump decodes. Only a table of up to @most_pieces is finished, since that is slow. */
static bool try_dump(const struct dump *dump, uint64_t most_pieces)
{
	struct controller controller __cleanup(controller_close) = { 0 };
	struct map map __cleanup(map_release) = { 0 };
	struct remap_error error;
	uint64_t pieces = 0;
	int err = controller_open(&controller, dump, &error);

	if (!err)
		err = controller_tabulate(&controller, &map, &error);
	if (err) {
		/* A refusal has a cause and a remedy. */
		require(err == -ENOTSUP && strstr(error.text, "; "));
		return false;
	}
	check_runs(&controller, &map);
	for (size_t i = 0; i < map.run_count; i++)
		pieces += map.runs[i].count;
	return pieces > most_pieces || !map_finish(&map, &error);
}

#endif
