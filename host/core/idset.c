// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/idset.h"

#define BIT_OF(id) (UINT64_C(1) << (id) % 64)

void idset_include(struct idset *set, unsigned int id)
{
	set->words[id / 64] |= BIT_OF(id);
}

bool number_parse(const char *text, unsigned int min, unsigned int max, unsigned int *value)
{
	guint64 number;

	if (!text || !g_ascii_string_to_unsigned(text, 10, min, max, &number, NULL))
		return false;
	*value = number;
	return true;
}

static bool apply_term(struct idset *set, const char *term)
{
	bool exclude = *term == '^';
	g_auto(GStrv) bounds = g_strsplit(term + exclude, "-", 2);
	unsigned int first, last;

	if (!bounds[0] || !number_parse(g_strstrip(bounds[0]), 0, IDSET_SIZE - 1, &first))
		return false;
	last = first;
	if (bounds[1] && !number_parse(g_strstrip(bounds[1]), first, IDSET_SIZE - 1, &last))
		return false;
	for (unsigned int id = first; id <= last; id++)
		if (exclude)
			set->words[id / 64] &= ~BIT_OF(id);
		else
			idset_include(set, id);
	return true;
}

void idset_merge(struct idset *set, const struct idset *more)
{
	for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
		set->words[i] |= more->words[i];
}

bool idset_add(struct idset *set, const char *text, GError **error)
{
	g_auto(GStrv) terms = g_strsplit(text ?: "", ",", -1);
	struct idset listed = {};

	for (char **term = terms; *term; term++)
		if (!apply_term(&listed, g_strstrip(*term)))
			return bad_input(error,
					 "'%s' is not a set of CPUs or nodes; write it like 0-3,^2",
					 text);
	idset_merge(set, &listed);
	return true;
}

bool idset_has(const struct idset *set, unsigned int id)
{
	return id < IDSET_SIZE && set->words[id / 64] & BIT_OF(id);
}

bool idset_overlap(const struct idset *a, const struct idset *b)
{
	for (size_t i = 0; i < G_N_ELEMENTS(a->words); i++)
		if (a->words[i] & b->words[i])
			return true;
	return false;
}

bool idset_covers(const struct idset *set, const struct idset *subset)
{
	for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
		if (subset->words[i] & ~set->words[i])
			return false;
	return true;
}
