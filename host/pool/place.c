// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>

#include "core/size.h"
#include "map/load.h"
#include "pool/place.h"
#include "remapper/isolation.h"
#include "remapper/plan.h"

/*
 * An assigned device pins every page of the guard file's padding, and a frame bears the
 * pins of 2 GiB. At this rate, fifteen devices or containers can each pin all of it.
 */
#define PADDING_A_SPARE_FRAME (128 * MIB)

/* The part of a list that no region has taken yet. */
struct supply {
	const struct extent_list *list;
	size_t next;
	uint64_t offset;
};

/*
 * The planner places the files of each node as a domain of their own, a share. Fences
 * narrower than guard-rows do no harm: each safe row is followed by its own guard rows.
 */
struct shares {
	size_t count;
	int nodes[DOMAIN_MAX_FILES];
	struct extent_list within[DOMAIN_MAX_FILES];
	struct plan_request requests[DOMAIN_MAX_FILES];
	struct layout_domain plans[DOMAIN_MAX_FILES];
};

typedef struct shares Shares;

static void shares_free(struct shares *shares)
{
	for (size_t i = 0; i < shares->count; i++) {
		extent_list_free(&shares->within[i]);
		layout_domain_free(&shares->plans[i]);
	}
	g_free(shares);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shares, shares_free)

void placement_free(struct placement *placement)
{
	g_array_unref(placement->regions);
	g_array_unref(placement->extents);
	g_free(placement);
}

/* The index of @node's share, or the count if it has none. */
static size_t share_of(const struct shares *shares, int node)
{
	size_t i = 0;

	while (i < shares->count && shares->nodes[i] != node)
		i++;
	return i;
}

static void add_file(struct shares *shares, const struct domain_file *file)
{
	size_t i = share_of(shares, file->node);

	shares->count = MAX(shares->count, i + 1);
	shares->nodes[i] = file->node;
	shares->requests[i].safe_bytes += file->bytes;
}

static uint64_t spare_bytes(const struct domain_request *request)
{
	uint64_t padding = domain_padding_bytes(request);
	uint64_t frames = (padding + PADDING_A_SPARE_FRAME - 1) / PADDING_A_SPARE_FRAME;

	/* The module needs one frame besides the replacements, even if nothing is padded. */
	if (domain_request_ram_bytes(request))
		frames = MAX(frames, 1) + ZEBRAM_REPLACEMENT_FRAMES;
	return frames * FRAME_BYTES;
}

/* @part / @whole of @bytes, rounded up to frames. */
static uint64_t in_proportion(uint64_t bytes, uint64_t part, uint64_t whole)
{
	return (((unsigned __int128)bytes / FRAME_BYTES * part + whole - 1) / whole) * FRAME_BYTES;
}

static struct shares *share_out(const struct domain_request *request,
				const struct snapshot *snapshot)
{
	struct shares *shares = g_new0(struct shares, 1);
	uint64_t safe_bytes = domain_request_bytes(request);

	/* Files that may go anywhere come last, or they might take another's only room. */
	for (int anywhere = 0; anywhere <= 1; anywhere++)
		for (size_t i = 0; i < request->nr_files; i++)
			if ((request->files[i].node == ZEBRAM_ANY_NODE) == anywhere)
				add_file(shares, &request->files[i]);
	for (size_t i = 0; i < shares->count; i++) {
		struct plan_request *plan = &shares->requests[i];

		snapshot_pool_on(snapshot, shares->nodes[i], &shares->within[i]);
		plan->within = shares->nodes[i] == ZEBRAM_ANY_NODE ? NULL : &shares->within[i];
		plan->policy = request->policy;
		plan->guard_rows = request->guard_rows;
		plan->fence_rows = request->fence_rows;
		plan->guard_bytes =
			in_proportion(request->guard_bytes, plan->safe_bytes, safe_bytes);
	}
	shares->requests[0].safe_bytes += spare_bytes(request);
	return shares;
}

static bool too_small(const struct shares *shares, size_t share, GError **error)
{
	int node = shares->nodes[share];
	g_autofree char *where = node < 0 ? g_strdup("") : g_strdup_printf(" on node %d", node);

	g_set_error(error, PLACE_NO_ROOM, EXIT_NO,
		    "the pool is too small%s for %s of safe rows with their guard rows and fences",
		    where, human(shares->requests[share].safe_bytes));
	return false;
}

static bool plan(struct shares *shares, const struct layout *layout, GError **error)
{
	struct plan_failure failure = { 0 };
	int err = plan_domains(layout, shares->requests, shares->count, shares->plans, &failure);

	if (err == -ENOSPC)
		return too_small(shares, failure.request, error);
	if (err == -EINVAL)
		return bad_input(error, "%s", failure.error.text);
	if (err)
		return refuse(error, "%s", failure.error.text);
	return true;
}

/* Adds a region with the next @bytes of @supply, or all that is left; none if that is nothing. */
static void cut(struct placement *placement, struct zebram_region region, const char *name,
		struct supply *supply, uint64_t bytes)
{
	for (; bytes && supply->next < supply->list->count; region.nr_extents++) {
		const struct extent *from = &supply->list->at[supply->next];
		struct zebram_extent piece = {
			.start = from->start + supply->offset,
			.bytes = MIN(bytes, from->bytes - supply->offset),
		};

		g_array_append_val(placement->extents, piece);
		bytes -= piece.bytes;
		supply->offset = (supply->offset + piece.bytes) % from->bytes;
		supply->next += !supply->offset;
	}
	g_strlcpy(region.name, name, sizeof(region.name));
	if (region.nr_extents)
		g_array_append_val(placement->regions, region);
}

/* Reorders @list so that its whole, aligned huge pages come before all else. */
static void huge_runs_first(struct extent_list *list)
{
	struct extent_list runs = { 0 }, scraps = { 0 };

	for (const struct extent *at = list->at; at < list->at + list->count; at++) {
		uint64_t head = MIN(at->bytes, -at->start % ZEBRAM_HUGE_BYTES);
		uint64_t tail = (at->bytes - head) % ZEBRAM_HUGE_BYTES;

		if (head)
			extents_add(&scraps, at->start, head);
		if (head + tail < at->bytes)
			extents_add(&runs, at->start + head, at->bytes - head - tail);
		if (tail)
			extents_add(&scraps, at->start + at->bytes - tail, tail);
	}
	extents_append(&runs, &scraps);
	extent_list_free(&scraps);
	extent_list_free(list);
	*list = runs;
}

/* Files other than guest RAM are used in small pieces, which huge pages would not help. */
static bool wants_huge(const struct domain_file *file)
{
	return file->role == ZEBRAM_REGION_GUEST && !(file->bytes % ZEBRAM_HUGE_BYTES);
}

/* Whole huge pages come first in a supply, so the next extent tells whether any is left. */
static bool has_huge_page(const struct supply *supply)
{
	const struct extent *next = &supply->list->at[supply->next];

	return !((next->start + supply->offset) % ZEBRAM_HUGE_BYTES) &&
	       next->bytes - supply->offset >= ZEBRAM_HUGE_BYTES;
}

static void cut_files(struct placement *placement, const struct domain_request *request,
		      const struct shares *shares, struct supply *supplies, bool huge)
{
	for (size_t i = 0; i < request->nr_files; i++) {
		const struct domain_file *file = &request->files[i];
		struct supply *supply = &supplies[share_of(shares, file->node)];
		struct zebram_region region = {
			.file_bytes = file->role == ZEBRAM_REGION_TABLES ? 0 : file->bytes,
			.kind = ZEBRAM_KIND_SAFE,
			.flags = file->role,
		};

		if (wants_huge(file) != huge)
			continue;
		/* QEMU treats such a file as hugetlbfs, which is not worth it for no gain. */
		if (huge && has_huge_page(supply))
			region.flags |= ZEBRAM_REGION_HUGE;
		cut(placement, region, file->name, supply, file->bytes);
	}
}

static void cut_safe(struct placement *placement, const struct domain_request *request,
		     struct shares *shares)
{
	struct supply supplies[DOMAIN_MAX_FILES] = { 0 };
	const struct zebram_region spare = { .kind = ZEBRAM_KIND_SAFE };

	for (size_t i = 0; i < DOMAIN_MAX_FILES; i++) {
		if (i < shares->count)
			huge_runs_first(&shares->plans[i].safe);
		supplies[i].list = &shares->plans[i].safe;
	}
	/* Files of whole huge pages go first, since any other would put the next out of step. */
	cut_files(placement, request, shares, supplies, true);
	cut_files(placement, request, shares, supplies, false);
	cut(placement, spare, DOMAIN_SPARE_REGION, &supplies[0], UINT64_MAX);
}

static void cut_guard(struct placement *placement, const struct domain_request *request,
		      const struct shares *shares)
{
	struct zebram_region region = { .kind = ZEBRAM_KIND_GUARD };
	struct extent_list all = { 0 };
	struct supply supply = { .list = &all };

	for (size_t i = 0; i < shares->count; i++)
		extents_append(&all, &shares->plans[i].guard);
	region.file_bytes = request->guard_bytes + domain_padding_bytes(request);
	cut(placement, region, DOMAIN_GUARD_FILE, &supply, request->guard_bytes);
	region.file_bytes = 0;
	cut(placement, region, "surplus", &supply, UINT64_MAX);
	extent_list_free(&all);
}

/* The checker sees the very extents that the module will get, not the plan that they came from. */
static struct layout_domain lay_out(const struct domain_request *request,
				    const struct placement *placement)
{
	const struct zebram_extent *extent = (const void *)placement->extents->data;
	struct layout_domain domain = {
		.name = request->vm ?: request->name,
		.policy = request->policy,
		.guard_rows = request->guard_rows,
		.fence_rows = request->fence_rows,
	};

	for (unsigned int i = 0; i < placement->regions->len; i++) {
		const struct zebram_region *region =
			&g_array_index(placement->regions, struct zebram_region, i);

		for (unsigned int n = 0; n < region->nr_extents; n++, extent++)
			extents_add(region->kind == ZEBRAM_KIND_SAFE ? &domain.safe : &domain.guard,
				    extent->start, extent->bytes);
	}
	return domain;
}

static bool check(const struct domain_request *request, const struct placement *placement,
		  const struct layout *before, GError **error)
{
	size_t last = before->domain_count;
	g_autofree struct layout_domain *domains = g_new(struct layout_domain, last + 1);
	struct layout after = { before->map, before->pool, domains, last + 1 };
	struct isolation_report report;
	bool good = true;
	int err;

	memcpy(domains, before->domains, last * sizeof(*domains));
	domains[last] = lay_out(request, placement);
	err = isolation_check(&after, last, &report);
	if (err)
		good = refuse(error, "the plan could not be checked: %s", strerror(-err));
	else if (report.total)
		good = refuse(error,
			      "the checker rejects the plan: %s; please report this as a bug",
			      isolation_describe(&after, &report.first[0]).text);
	layout_domain_free(&domains[last]);
	return good;
}

struct placement *place_domain(const struct domain_request *request, struct snapshot *snapshot,
			       const struct map *map, GError **error)
{
	g_autoptr(Shares) shares = share_out(request, snapshot);
	g_autoptr(Placement) placement = NULL;

	if (!plan(shares, snapshot_outline(snapshot, map), error))
		return NULL;
	placement = g_new(struct placement, 1);
	placement->regions = g_array_new(false, false, sizeof(struct zebram_region));
	placement->extents = g_array_new(false, false, sizeof(struct zebram_extent));
	cut_safe(placement, request, shares);
	cut_guard(placement, request, shares);
	if (!request->estimate && !check(request, placement, snapshot_layout(snapshot, map), error))
		return NULL;
	return g_steal_pointer(&placement);
}
