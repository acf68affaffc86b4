// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The DIMM's view is not known, so a row can be next to one VM in one view and next to another in
 * the next. A flip there proves nothing against either. An owner is therefore called a hammerer
 * only for cells that it alone can reach, and then takes the blame for the doubtful ones too.
 * Failing that, many doubtful cells in one row are still hammering, by somebody unknown.
 */
#include "flips/judge.h"

#define LINE_BYTES 64
/* One in so many flips may be far, before that casts doubt on the map. */
#define STRAY_SHARE 8

static bool close_in_time(const struct flip *a, const struct flip *b)
{
	return MAX(a->first, b->first) - MIN(a->first, b->first) <= JUDGE_SECONDS;
}

/*
 * Whether enough of @evidence appeared around the time of @flip, in at least @rows rows, which is
 * 1 or 2. One particle can upset several bits, so all cells of a line count as one.
 */
static bool is_enough(const GPtrArray *evidence, const struct flip *flip, unsigned int rows)
{
	const struct flip *counted[JUDGE_CELLS];
	bool other_row = false;
	unsigned int cells = 0;

	for (unsigned int i = 0; evidence && i < evidence->len; i++) {
		const struct flip *next = evidence->pdata[i];
		unsigned int same = 0;

		if (!close_in_time(next, flip))
			continue;
		while (same < cells &&
		       counted[same]->address / LINE_BYTES != next->address / LINE_BYTES)
			same++;
		if (same == cells && cells < JUDGE_CELLS)
			counted[cells++] = next;
		other_row |= next->row != counted[0]->row;
		if (cells == JUDGE_CELLS && (other_row || rows == 1))
			return true;
	}
	return false;
}

/*
 * Hammering flips far fewer bits with each row of distance, while on a wrong map the distances are
 * chance. Only unowned rows are compared, since guard rows are near their owner either way. Strays
 * in only one row are more likely a broken row.
 */
static bool map_looks_wrong(const GArray *flips, const GPtrArray *strays, const struct flip *flip)
{
	unsigned int far = 0, all = 0;

	if (!is_enough(strays, flip, 2))
		return false;
	for (unsigned int i = 0; i < flips->len; i++) {
		const struct flip *other = flip_at(flips, i);

		if (!close_in_time(other, flip))
			continue;
		far += other->far;
		all += other->far || other->owner.kind == OWNER_NOBODY;
	}
	return far * STRAY_SHARE >= all;
}

static bool is_doubtful(const struct flip *flip)
{
	return flip->nr_neighbours > 1 && !flip->far && !flip->in_use;
}

/* Suspects those neighbours that are known to hammer, and says whether there are any. */
static bool suspect_hammerers(struct flip *flip, GHashTable *against)
{
	bool any = false;

	for (unsigned int i = 0; i < flip->nr_neighbours; i++) {
		struct neighbour *near = &flip->neighbours[i];

		near->suspect = is_enough(g_hash_table_lookup(against, near->owner.name), flip, 1);
		any |= near->suspect;
	}
	return any;
}

static void judge_one(struct flip *flip, GHashTable *against, GHashTable *doubtful, bool wrong_map)
{
	flip->pattern = flip->times > 1 ? PATTERN_WEAK_CELL : PATTERN_SINGLE;
	for (unsigned int i = 0; i < flip->nr_neighbours; i++)
		flip->neighbours[i].suspect = false;
	if (flip->in_use || flip->row == FLIP_NO_ROW)
		return;

	/* On a wrong map an attacker's flips fall beside its victims too, so nobody is named. */
	if (wrong_map) {
		flip->pattern = PATTERN_WRONG_MAP;
		return;
	}
	if (suspect_hammerers(flip, against)) {
		flip->pattern = PATTERN_HAMMERING;
		return;
	}
	for (unsigned int i = 0; i < flip->nr_neighbours; i++)
		flip->neighbours[i].suspect = flip->neighbours[i].nearest && !flip->far;
	if (is_doubtful(flip) &&
	    is_enough(g_hash_table_lookup(doubtful, GUINT_TO_POINTER(flip->row)), flip, 1))
		flip->pattern = PATTERN_HAMMERING;
}

static GHashTable *evidence_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static void add_evidence(GHashTable *evidence, void *key, struct flip *flip)
{
	if (!g_hash_table_contains(evidence, key))
		g_hash_table_insert(evidence, key, g_ptr_array_new());
	g_ptr_array_add(g_hash_table_lookup(evidence, key), flip);
}

void judge_flips(GArray *flips)
{
	/* From an owner's name to the flips that point at it alone. */
	g_autoptr(GHashTable) against = evidence_new();
	/* From a row to its flips that point at several. */
	g_autoptr(GHashTable) doubtful = evidence_new();
	g_autoptr(GPtrArray) strays = g_ptr_array_new();
	bool wrong_map = false;

	for (unsigned int i = 0; i < flips->len; i++) {
		struct flip *flip = flip_at(flips, i);

		if (flip->far)
			g_ptr_array_add(strays, flip);
		else if (flip_points_at_one(flip))
			add_evidence(against, (void *)flip->neighbours[0].owner.name, flip);
		else if (is_doubtful(flip))
			add_evidence(doubtful, GUINT_TO_POINTER(flip->row), flip);
	}
	for (unsigned int i = 0; i < flips->len; i++) {
		struct flip *flip = flip_at(flips, i);

		/* Flips come in batches, and the answer depends only on the time. */
		if (!i || flip->first != flip_at(flips, i - 1)->first)
			wrong_map = map_looks_wrong(flips, strays, flip);
		judge_one(flip, against, doubtful, wrong_map);
	}
}

static struct culprit *culprit_of(GArray *culprits, struct owner owner)
{
	struct culprit fresh = { owner };
	unsigned int i = 0;

	while (i < culprits->len &&
	       !owner_equal(g_array_index(culprits, struct culprit, i).owner, owner))
		i++;
	if (i == culprits->len)
		g_array_append_val(culprits, fresh);
	return &g_array_index(culprits, struct culprit, i);
}

GArray *judge_culprits(const GArray *flips)
{
	GArray *culprits = g_array_new(false, false, sizeof(struct culprit));

	for (unsigned int i = 0; i < flips->len; i++) {
		const struct flip *flip = flip_at(flips, i);
		struct culprit *culprit;

		if (flip->pattern != PATTERN_HAMMERING || !flip_points_at_one(flip))
			continue;
		culprit = culprit_of(culprits, flip->neighbours[0].owner);
		culprit->cells++;
		culprit->last = MAX(culprit->last, flip->last);
	}
	return culprits;
}

uint64_t judge_wrong_map(const GArray *flips)
{
	uint64_t last = 0;

	for (unsigned int i = 0; i < flips->len; i++)
		if (flip_at(flips, i)->pattern == PATTERN_WRONG_MAP)
			last = MAX(last, flip_at(flips, i)->last);
	return last;
}
