// SPDX-License-Identifier: GPL-2.0-or-later
#include <time.h>

#include "flips/flip.h"

const char *const flip_source_names[FLIP_SOURCES] = { "fence", "guard", "ecc", "swap" };
const char *const flip_pattern_names[FLIP_PATTERNS] = { "single", "weak-cell", "hammering",
							"wrong-map" };
const char *const owner_kind_names[OWNER_KINDS] = { "nobody", "host", "vm", "tables" };

/* The end of the year 9999, after which no date can be printed. */
#define LAST_SECOND UINT64_C(253402300799)

struct flip flip_new(enum flip_source source, uint64_t address)
{
	uint64_t now = time(NULL);

	return (struct flip){
		.source = source,
		.address = address,
		.first = now,
		.last = now,
		.times = 1,
		.row = FLIP_NO_ROW,
	};
}

GArray *flips_new(void)
{
	return g_array_new(false, false, sizeof(struct flip));
}

char *owner_describe(struct owner owner)
{
	if (owner.kind == OWNER_VM)
		return g_strdup_printf("VM '%s'", owner.name);
	if (owner.kind == OWNER_TABLES)
		return g_strdup_printf("the table store %s", owner.name);
	return g_strdup(owner.kind == OWNER_HOST ? "the host" : "nobody");
}

char *flip_describe_place(const struct flip *flip)
{
	g_autofree char *owner = owner_describe(flip->owner);
	GString *text;

	if (flip->in_use)
		return g_strdup_printf("in the memory of %s", owner);
	if (flip->row == FLIP_NO_ROW)
		return g_strdup("in an unknown row");
	if (!flip->nr_neighbours)
		return g_strdup("far from every owner");
	text = g_string_new(flip->far ? "deep in a fence, " : "");
	for (unsigned int i = 0; i < flip->nr_neighbours; i++) {
		const struct neighbour *near = &flip->neighbours[i];
		g_autofree char *name = owner_describe(near->owner);

		g_string_append_printf(text, "%s%u row%s from %s (%s)", i ? ", " : "",
				       near->distance, near->distance == 1 ? "" : "s", name,
				       near->view);
	}
	return g_string_free(text, false);
}

static void owner_to_json(struct owner owner, json_object *object)
{
	json_set_text(object, "kind", owner_kind_names[owner.kind]);
	json_set_text(object, "name", owner.name);
}

void flip_to_json(const struct flip *flip, json_object *object)
{
	json_object *suspects, *neighbours;

	json_set_number(object, "address", flip->address);
	if (flip->row == FLIP_NO_ROW)
		json_set_text(object, "row", NULL);
	else
		json_set_number(object, "row", flip->row);
	json_set_text(object, "source", flip_source_names[flip->source]);
	suspects = json_set_array(object, "suspects");
	json_set_text(object, "pattern", flip_pattern_names[flip->pattern]);
	json_set_number(object, "first", flip->first);
	json_set_number(object, "last", flip->last);
	json_set_number(object, "times", flip->times);
	json_set_number(object, "bits", flip->bits);
	json_set_number(object, "mask", flip->mask);
	json_set_bool(object, "uncorrected", flip->uncorrected);
	owner_to_json(flip->owner, json_set_object(object, "owner"));
	json_set_bool(object, "in_use", flip->in_use);
	json_set_bool(object, "far", flip->far);
	neighbours = json_set_array(object, "neighbours");
	for (unsigned int i = 0; i < flip->nr_neighbours; i++) {
		const struct neighbour *near = &flip->neighbours[i];
		json_object *entry = json_append_object(neighbours);

		owner_to_json(near->owner, entry);
		json_set_number(entry, "distance", near->distance);
		json_set_text(entry, "view", near->view);
		json_set_bool(entry, "nearest", near->nearest);
		if (near->suspect && near->owner.kind == OWNER_VM)
			json_append_text(suspects, near->owner.name);
	}
}

/* These readers clear *@good if the field is not as it should be, and otherwise leave it. */
static uint64_t read_number(json_object *object, const char *key, uint64_t most, bool *good)
{
	uint64_t value = 0;

	*good &= json_get_number(object, key, &value) && value <= most;
	return value;
}

static bool read_bool(json_object *object, const char *key, bool *good)
{
	json_object *value = json_get(object, key, json_type_boolean);

	*good &= value != NULL;
	return json_object_get_boolean(value);
}

static const char *read_text(json_object *object, const char *key, bool *good)
{
	const char *text = json_object_get_string(json_get(object, key, json_type_string));

	*good &= text && g_utf8_validate(text, -1, NULL);
	return g_intern_string(text);
}

static unsigned int read_word(json_object *object, const char *key, const char *const *words,
			      unsigned int count, bool *good)
{
	const char *text = json_object_get_string(json_get(object, key, json_type_string));

	for (unsigned int i = 0; i < count; i++)
		if (!g_strcmp0(text, words[i]))
			return i;
	*good = false;
	return 0;
}

static struct owner read_owner(json_object *object, bool *good)
{
	struct owner owner = { read_word(object, "kind", owner_kind_names, OWNER_KINDS, good) };

	if (owner.kind == OWNER_VM || owner.kind == OWNER_TABLES)
		owner.name = read_text(object, "name", good);
	return owner;
}

bool flip_from_json(struct flip *flip, json_object *object)
{
	json_object *neighbours = json_get(object, "neighbours", json_type_array);
	bool good = true;

	if (!neighbours || json_object_array_length(neighbours) > FLIP_MAX_NEIGHBOURS)
		return false;
	*flip = (struct flip){ .row = FLIP_NO_ROW };
	flip->source = read_word(object, "source", flip_source_names, FLIP_SOURCES, &good);
	flip->address = read_number(object, "address", UINT64_MAX, &good);
	if (json_object_object_get(object, "row"))
		flip->row = read_number(object, "row", FLIP_NO_ROW - 1, &good);
	flip->first = read_number(object, "first", LAST_SECOND, &good);
	flip->last = read_number(object, "last", LAST_SECOND, &good);
	flip->times = read_number(object, "times", UINT64_MAX, &good);
	flip->bits = read_number(object, "bits", UINT32_MAX, &good);
	flip->mask = read_number(object, "mask", UINT8_MAX, &good);
	flip->uncorrected = read_bool(object, "uncorrected", &good);
	flip->owner = read_owner(json_get(object, "owner", json_type_object), &good);
	flip->in_use = read_bool(object, "in_use", &good);
	flip->far = read_bool(object, "far", &good);
	flip->nr_neighbours = json_object_array_length(neighbours);
	for (unsigned int i = 0; i < flip->nr_neighbours; i++) {
		json_object *entry = json_object_array_get_idx(neighbours, i);
		struct neighbour *near = &flip->neighbours[i];

		near->owner = read_owner(entry, &good);
		near->distance = read_number(entry, "distance", UINT32_MAX, &good);
		near->view = read_text(entry, "view", &good);
		near->nearest = read_bool(entry, "nearest", &good);
	}
	return good;
}
