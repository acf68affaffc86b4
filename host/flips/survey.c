// SPDX-License-Identifier: GPL-2.0-or-later
#include "flips/survey.h"
#include "flips/tripwires.h"
#include "map/load.h"

struct owner survey_owner_of(const struct snapshot *snapshot, const struct domain *domain)
{
	const struct domain *user = NULL;
	unsigned int users = 0;

	if (!g_ptr_array_find(snapshot->stores, domain, NULL))
		return (struct owner){ OWNER_VM, domain_title(domain) };
	for (unsigned int i = 0; i < snapshot->domains->len; i++) {
		const struct domain *other = snapshot->domains->pdata[i];

		if (other->store_id == domain->id) {
			user = other;
			users++;
		}
	}
	if (users == 1)
		return (struct owner){ OWNER_VM, domain_title(user) };
	return (struct owner){ OWNER_TABLES, domain->name };
}

static void give_domains(struct rows *rows, const struct snapshot *snapshot,
			 const GPtrArray *domains)
{
	for (unsigned int i = 0; i < domains->len; i++) {
		const struct domain *domain = domains->pdata[i];
		struct extent_list reachable = { 0 };

		for (unsigned int n = 0; n < domain->regions->len; n++) {
			const struct region *region = domain->regions->pdata[n];

			if (!holds_tripwires(region->kind, region->file_bytes))
				extents_append(&reachable, &region->extents);
		}
		rows_give(rows, survey_owner_of(snapshot, domain), domain->label.fence_rows,
			  &reachable);
		extent_list_free(&reachable);
	}
}

/* Adds the parts of @span that lie outside the pool. */
static void add_gaps(struct extent_list *gaps, const struct map_span *span, const GArray *pool)
{
	uint64_t at = span->phys, end = span->phys + span->bytes;

	for (unsigned int i = 0; i < pool->len && at < end; i++) {
		const struct zebram_pool_extent *extent =
			&g_array_index(pool, struct zebram_pool_extent, i);

		if (extent->start > at)
			extents_add(gaps, at, MIN(extent->start, end) - at);
		at = MAX(at, extent->start + extent->bytes);
	}
	if (at < end)
		extents_add(gaps, at, end - at);
}

struct rows *survey_rows(const struct snapshot *snapshot, const struct map *map)
{
	struct rows *rows = rows_new(map);
	struct extent_list host = { 0 };

	for (unsigned int i = 0; i < map->span_count; i++)
		add_gaps(&host, &map->spans[i], snapshot->pool);
	rows_give(rows, (struct owner){ OWNER_HOST }, LAYOUT_DEFAULT_FENCE_ROWS, &host);
	extent_list_free(&host);
	give_domains(rows, snapshot, snapshot->domains);
	give_domains(rows, snapshot, snapshot->stores);
	return rows;
}

static const struct region *region_at(const struct domain *domain, uint64_t address)
{
	for (unsigned int i = 0; i < domain->regions->len; i++) {
		const struct region *region = domain->regions->pdata[i];

		for (size_t n = 0; n < region->extents.count; n++)
			if (address - region->extents.at[n].start < region->extents.at[n].bytes)
				return region;
	}
	return NULL;
}

static bool find_owner(const struct snapshot *snapshot, const GPtrArray *domains, struct flip *flip)
{
	for (unsigned int i = 0; i < domains->len; i++) {
		const struct region *region = region_at(domains->pdata[i], flip->address);

		if (!region)
			continue;
		flip->owner = survey_owner_of(snapshot, domains->pdata[i]);
		flip->owner.name = g_intern_string(flip->owner.name);
		flip->in_use = region->kind == ZEBRAM_KIND_SAFE;
		if (flip->source == FLIP_FENCE && holds_tripwires(region->kind, region->file_bytes))
			flip->source = FLIP_GUARD;
		return true;
	}
	return false;
}

static bool is_in_pool(const GArray *pool, uint64_t address)
{
	for (unsigned int i = 0; i < pool->len; i++) {
		const struct zebram_pool_extent *extent =
			&g_array_index(pool, struct zebram_pool_extent, i);

		if (address - extent->start < extent->bytes)
			return true;
	}
	return false;
}

void survey_locate(const struct snapshot *snapshot, const struct rows *rows, struct flip *flip)
{
	/* An EDAC driver that does not know the address reports 0. */
	if (flip->source == FLIP_ECC && !flip->address)
		return;
	rows_find_neighbours(rows, flip);
	/* A tripwire that has failed has left the pool by now, but it was never the host's. */
	if (!is_in_pool(snapshot->pool, flip->address) && flip->source == FLIP_ECC) {
		flip->owner.kind = OWNER_HOST;
		flip->in_use = true;
	} else if (!find_owner(snapshot, snapshot->domains, flip)) {
		find_owner(snapshot, snapshot->stores, flip);
	}
	/* A swap server is not trusted, so its word must not cast doubt on the map. */
	if (flip->in_use || flip->source == FLIP_SWAP)
		flip->far = false;
}
