// SPDX-License-Identifier: GPL-2.0-or-later
/* The .msys format that hammertime had in 2016: a key on each line. We translate it to today's. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "remapper/bits.h"
#include "remapper/formats/reader.h"

#define MOVES_HOLE 1
#define LOWERS_TOP 2
#define STOLEN_BYTES BIT(24)
#define MOST_CHOICES 5

enum key {
	CNTRL,
	ROUTE,
	REMAP,
	CHAN,
	DIMM,
	RANK,
	ROUTE_OPTS,
	KEYS
};

static const struct {
	const char *name;
	const char *allowed; /* for a message; NULL if the key takes no word */
	struct {
		const char *word, *today;
	} choices[MOST_CHOICES];
} keys[KEYS] = {
	[CNTRL] = { "cntrl",
		    "intel_sandy, intel_ivy, intel_haswell, naive_ddr3 or naive_ddr4",
		    { { "intel_sandy", "intel:sandy" },
		      { "intel_ivy", "intel:ivyhaswell" },
		      { "intel_haswell", "intel:ivyhaswell" },
		      { "naive_ddr3", "naive:ddr3" },
		      { "naive_ddr4", "naive:ddr4" } } },
	[ROUTE] = { "route",
		    "passthru or x86_generic",
		    { { "passthru", "" }, { "x86_generic", "x86" } } },
	[REMAP] = { "remap",
		    "none, r3x0, r3x21 or r3x210",
		    { { "none", "" },
		      { "r3x0", "remap:rasxor:bit=3:mask=1" },
		      { "r3x21", "remap:rasxor:bit=3:mask=6" },
		      { "r3x210", "remap:rasxor:bit=3:mask=7" } } },
	[CHAN] = { "chan", NULL, { { "", ":2chan" } } },
	[DIMM] = { "dimm", NULL, { { "", ":2dimm" } } },
	[RANK] = { "rank", NULL, { { "", ":2rank" } } },
	[ROUTE_OPTS] = { .name = "route_opts" },
};

struct system {
	const char *today[KEYS];
	unsigned int lines[KEYS]; /* 0 for a key that is not given */
	uint64_t flags, hole, top;
};

bool msys_2016_recognize(const char *text)
{
	for (; *text; text = reader_skip(text + strcspn(text, "\n")))
		if (!strncasecmp(text, keys[CNTRL].name, strlen(keys[CNTRL].name)))
			return true;
	return false;
}

static int read_route(struct system *system, char *text, struct remap_error *error)
{
	uint64_t *numbers[] = { &system->flags, &system->hole, &system->top };
	size_t count = 0;

	for (; text && count < ARRAY_SIZE(numbers); count++)
		if (reader_number(reader_trim(strsep(&text, ",")), 0, numbers[count], error))
			return -EINVAL;
	if (text || count < ARRAY_SIZE(numbers) || system->flags > (MOVES_HOLE | LOWERS_TOP))
		return remap_fail(
			error, EINVAL,
			"route_opts takes flags from 0 to 3, the hole and the top; write it like 3,3221225472,17179869184");
	if (system->flags & MOVES_HOLE && (!system->hole || system->top <= STOLEN_BYTES))
		return remap_fail(error, EINVAL, "flag 1 needs the hole and the top; give both");
	return 0;
}

static int read_choice(struct system *system, enum key key, const char *word,
		       struct remap_error *error)
{
	for (size_t i = 0; i < MOST_CHOICES && keys[key].choices[i].word; i++) {
		if (!strcasecmp(word, keys[key].choices[i].word)) {
			system->today[key] = keys[key].choices[i].today;
			return 0;
		}
	}
	return remap_fail(error, EINVAL, "%s cannot be '%.40s'; give %s", keys[key].name, word,
			  keys[key].allowed ?: "the key alone for two, and leave it out for one");
}

static int read_line(struct system *system, char *line, unsigned int number,
		     struct remap_error *error)
{
	size_t length = strcspn(line, BLANKS);
	char *value = reader_trim(line + length);

	line[length] = 0;
	for (enum key key = 0; key < KEYS; key++) {
		if (strcasecmp(line, keys[key].name) != 0)
			continue;
		if (system->lines[key])
			return remap_fail(error, EINVAL, "%s is given twice; keep one", line);
		system->lines[key] = number;
		if (key == ROUTE_OPTS)
			return read_route(system, value, error);
		return read_choice(system, key, value, error);
	}
	return remap_fail(
		error, EINVAL,
		"unknown key '%.40s'; use cntrl, route, route_opts, remap, chan, dimm or rank",
		line);
}

static int translate(struct map *map, const struct system *system, struct remap_error *error)
{
	const char *const *today = system->today;
	char text[MAP_TEXT_BYTES];
	int err;

	if (!strncmp(today[CNTRL], "naive", 5) && (*today[CHAN] || *today[DIMM] || *today[RANK]))
		return remap_fail_at(
			error, system->lines[CNTRL],
			"a naive controller has one channel, DIMM and rank; remove chan, dimm and rank");
	if (*today[ROUTE] && !system->lines[ROUTE_OPTS])
		return remap_fail_at(error, system->lines[ROUTE],
				     "x86_generic needs the flags, hole and top; add route_opts");
	snprintf(text, sizeof(text), "map:%s%s%s%s;%s", today[CNTRL], today[CHAN], today[DIMM],
		 today[RANK], today[REMAP]);
	err = msys_read(map, text, error);
	if (err || !*today[ROUTE] || !(system->flags & MOVES_HOLE))
		return reader_blame(err, system->lines[CNTRL], error);
	map->board = MAP_BOARD_INTEL;
	map->hole = system->hole;
	map->top = system->top;
	if (system->flags & LOWERS_TOP)
		map->top -= STOLEN_BYTES;
	return reader_blame(map_finish(map, error), system->lines[ROUTE_OPTS], error);
}

int msys_2016_read(struct map *map, char *text, struct remap_error *error)
{
	struct system system = { 0 };
	unsigned int number = 0;

	for (enum key key = 0; key < KEYS; key++)
		system.today[key] = "";
	for (char *line; (line = reader_line(&text, &number));) {
		int err = read_line(&system, line, number, error);

		if (err)
			return reader_blame(err, number, error);
	}
	return translate(map, &system, error);
}
