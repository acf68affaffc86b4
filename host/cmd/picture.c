// SPDX-License-Identifier: GPL-2.0-or-later
/* One cell for each row, in the controller's order. Lines that repeat are drawn once. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cmd/report.h"
#include "core/size.h"
#include "remapper/plan.h"

#define LINE_ROWS 128
#define MOST_LINES 2000
#define MOST_KEYS 40

/* In pixels. */
#define CELL 6
#define LINE 16
#define MARGIN 12
#define LEFT 76
#define RIGHT 60
#define KEY_WIDTH 192
#define KEY_NAME_CHARS 24
#define KEYS_ACROSS (LINE_ROWS * CELL / KEY_WIDTH)

/* A row's ink is a plan_kind, or one of two for each domain: safe, then guard. */
#define DOMAIN_INK(index) (PLAN_KINDS + 2 * (index))
#define FLIP_INK UINT32_MAX

static const char *const kind_names[PLAN_KINDS] = { "host", "fence", "edge, next to the host",
						    "free" };
static const char *const kind_colours[PLAN_KINDS] = { "#8c959f", "#1f2328", "#c3c9d0", "#f3f5f7" };
static const char *const domain_colours[] = { "#0969da", "#b6dcff", "#d1570d", "#ffd1ad",
					      "#1a7f37", "#b4e8bf", "#8250df", "#e0cdff",
					      "#bf3989", "#ffcfe8", "#9a6700", "#f5e08c" };

struct picture {
	const struct layout *layout;
	const struct extent_list *flips;
	uint32_t *inks; /* by row, and padded to whole lines */
	GString *body;
	unsigned int y;
};

static const char *colour_of(uint32_t ink)
{
	if (ink == FLIP_INK)
		return "#ff0000";
	if (ink < PLAN_KINDS)
		return kind_colours[ink];
	return domain_colours[(ink - PLAN_KINDS) % G_N_ELEMENTS(domain_colours)];
}

static void paint(struct picture *picture, const struct extent_list *list, uint32_t ink)
{
	const struct map *map = picture->layout->map;

	for (size_t i = 0; i < list->count; i++)
		for (uint64_t done = 0, dram = 0, run; done < list->at[i].bytes; done += run) {
			run = map_to_dram(map, list->at[i].start + done, &dram);
			/* A flip may have been recorded under another map. */
			if (!run)
				break;
			run = MIN(run, map_row_bytes(map) - dram % map_row_bytes(map));
			picture->inks[map_row_of(map, dram)] = ink;
		}
}

static bool paint_rows(struct picture *picture, unsigned int fence_rows, GError **error)
{
	const struct layout *layout = picture->layout;
	g_autofree uint8_t *kinds = g_malloc0(map_rows(layout->map));
	struct remap_error cause;

	if (plan_survey(layout, fence_rows, kinds, &cause))
		return refuse(error, "%s", cause.text);
	for (uint32_t row = 0; row < map_rows(layout->map); row++)
		picture->inks[row] = kinds[row];
	for (size_t i = 0; i < layout->domain_count; i++) {
		paint(picture, &layout->domains[i].safe, DOMAIN_INK(i));
		paint(picture, &layout->domains[i].guard, DOMAIN_INK(i) + 1);
	}
	if (picture->flips)
		paint(picture, picture->flips, FLIP_INK);
	return true;
}

static void draw_text(struct picture *picture, unsigned int x, const char *anchor, char *text)
{
	g_string_append_printf(picture->body,
			       "<text x=\"%u\" y=\"%u\" text-anchor=\"%s\">%s</text>\n", x,
			       picture->y + LINE - 5, anchor, text);
	g_free(text);
}

static void draw_box(struct picture *picture, unsigned int x, unsigned int width, uint32_t ink)
{
	g_string_append_printf(picture->body,
			       "<rect x=\"%u\" y=\"%u\" width=\"%u\" height=\"%u\" fill=\"%s\"/>\n",
			       x, picture->y, width, LINE - 2, colour_of(ink));
}

static void draw_line(struct picture *picture, uint32_t first, unsigned int repeats)
{
	const uint32_t *inks = picture->inks + first;

	draw_text(picture, LEFT - CELL, "end", g_strdup_printf("%u", first));
	for (unsigned int from = 0, to = 1; from < LINE_ROWS; from = to++) {
		while (to < LINE_ROWS && inks[to] == inks[from])
			to++;
		draw_box(picture, LEFT + from * CELL, (to - from) * CELL, inks[from]);
	}
	if (repeats > 1)
		draw_text(picture, LEFT + (LINE_ROWS + 1) * CELL, "start",
			  g_strdup_printf("&#215;%u", repeats));
	picture->y += LINE;
}

static void draw_rows(struct picture *picture)
{
	uint32_t rows = map_rows(picture->layout->map), first = 0;

	for (unsigned int lines = 0; first < rows && lines < MOST_LINES; lines++) {
		uint32_t next = first + LINE_ROWS;

		while (next < rows && !memcmp(picture->inks + first, picture->inks + next,
					      LINE_ROWS * sizeof(*picture->inks)))
			next += LINE_ROWS;
		draw_line(picture, first, (next - first) / LINE_ROWS);
		first = next;
	}
	if (first < rows) {
		notice("the picture ends at row %u, after the limit of %d different lines", first,
		       MOST_LINES);
		draw_text(picture, LEFT, "start",
			  g_strdup_printf("Rows from %u on are left out.", first));
		picture->y += LINE;
	}
}

static void draw_key(struct picture *picture, unsigned int *count, uint32_t ink, char *text)
{
	unsigned int x = LEFT + *count % KEYS_ACROSS * KEY_WIDTH;

	picture->y += *count && x == LEFT ? LINE + 2 : 0;
	draw_box(picture, x, LINE, ink);
	draw_text(picture, x + LINE + CELL, "start", text);
	++*count;
}

/* A picture of flips is about who is near them, so its key has the names of the VMs. */
static char *key_name(const struct layout_domain *domain)
{
	g_autofree char *valid = g_utf8_make_valid(domain->name, -1);
	g_autofree char *name =
		g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), KEY_NAME_CHARS));

	return g_markup_escape_text(name, -1);
}

static void draw_keys(struct picture *picture)
{
	const struct layout *layout = picture->layout;
	unsigned int count = 0;

	picture->y += MARGIN;
	for (uint32_t kind = 0; kind < PLAN_KINDS; kind++)
		draw_key(picture, &count, kind, g_strdup(kind_names[kind]));
	if (picture->flips)
		draw_key(picture, &count, FLIP_INK, g_strdup("a row with flips"));
	for (size_t i = 0; i < layout->domain_count && count < MOST_KEYS; i++) {
		const struct layout_domain *domain = &layout->domains[i];

		if (picture->flips) {
			draw_key(picture, &count, DOMAIN_INK(i), key_name(domain));
			continue;
		}
		draw_key(picture, &count, DOMAIN_INK(i),
			 g_strdup_printf("%zu: %s, %s safe", i + 1,
					 layout_policy_name(domain->policy),
					 human(extent_list_bytes(&domain->safe))));
		if (domain->guard.count)
			draw_key(picture, &count, DOMAIN_INK(i) + 1,
				 g_strdup_printf("%zu: guard, %s", i + 1,
						 human(extent_list_bytes(&domain->guard))));
	}
	picture->y += LINE;
}

static char *title_of(const struct map *map, unsigned int fence_rows)
{
	if (map->row_span)
		return g_strdup_printf(
			"Memory in cells of %s, with fences that rest on the operator's statement",
			human(map_row_bytes(map)));
	return g_strdup_printf("DRAM rows of %s, %d to a line; fence rows: %u, in each of %u views",
			       human(map_row_bytes(map)), LINE_ROWS, fence_rows, map->views.count);
}

bool picture_print(const struct layout *layout, unsigned int fence_rows,
		   const struct extent_list *flips, GError **error)
{
	g_autofree uint32_t *inks = g_new0(uint32_t, map_rows(layout->map) + LINE_ROWS);
	g_autoptr(GString) body = g_string_new(NULL);
	struct picture picture = { layout, flips, inks, body, MARGIN };
	unsigned int width = LEFT + LINE_ROWS * CELL + RIGHT;

	if (!paint_rows(&picture, fence_rows, error))
		return false;
	draw_text(&picture, LEFT, "start", title_of(layout->map, fence_rows));
	picture.y += LINE + CELL;
	draw_rows(&picture);
	draw_keys(&picture);
	picture.y += MARGIN;
	printf("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" viewBox=\"0 0 %u %u\""
	       " font-family=\"sans-serif\" font-size=\"12\" shape-rendering=\"crispEdges\">\n"
	       "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n",
	       width, picture.y, width, picture.y, body->str);
	return true;
}
