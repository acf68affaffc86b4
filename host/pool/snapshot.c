// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "core/size.h"
#include "map/load.h"
#include "pool/device.h"
#include "pool/snapshot.h"

static void region_free(void *data)
{
	struct region *region = data;

	extent_list_free(&region->extents);
	g_free(region->name);
	g_free(region);
}

static void domain_free(void *data)
{
	struct domain *domain = data;

	g_ptr_array_unref(domain->regions);
	extent_list_free(&domain->outline);
	label_clear(&domain->label);
	g_free(domain->name);
	g_free(domain);
}

static void forget_layout(struct snapshot *snapshot)
{
	struct layout_domain *laid_out = (struct layout_domain *)snapshot->layout.domains;

	for (size_t i = 0; i < snapshot->layout.domain_count; i++)
		layout_domain_free(&laid_out[i]);
	g_free(laid_out);
	extent_list_free(&snapshot->layout.pool);
	snapshot->layout = (struct layout){ 0 };

	/* The outline only borrows its domains' extents. */
	g_free((void *)snapshot->outline.domains);
	extent_list_free(&snapshot->outline.pool);
	snapshot->outline = (struct layout){ 0 };
}

void snapshot_free(struct snapshot *snapshot)
{
	forget_layout(snapshot);
	g_ptr_array_unref(snapshot->stores);
	g_ptr_array_unref(snapshot->domains);
	g_array_unref(snapshot->pool);
	g_free(snapshot);
}

GArray *snapshot_exchange_pool(struct snapshot *snapshot, GArray *pool)
{
	uint64_t owned_bytes = snapshot->pool_bytes - snapshot->unowned_bytes;
	GArray *former = snapshot->pool;

	forget_layout(snapshot);
	snapshot->pool = pool;
	snapshot->pool_bytes = 0;
	for (unsigned int i = 0; i < pool->len; i++)
		snapshot->pool_bytes += g_array_index(pool, struct zebram_pool_extent, i).bytes;
	snapshot->unowned_bytes = snapshot->pool_bytes - owned_bytes;
	return former;
}

struct snapshot *snapshot_new(const GArray *pool)
{
	struct snapshot *snapshot = g_new0(struct snapshot, 1);

	snapshot_exchange_pool(snapshot, g_array_copy((GArray *)pool));
	snapshot->domains = g_ptr_array_new_with_free_func(domain_free);
	snapshot->stores = g_ptr_array_new_with_free_func(domain_free);
	return snapshot;
}

static bool read_pool(int device, GArray *pool, GError **error)
{
	struct zebram_pool_list list = { 0 };

	while (ioctl(device, ZEBRAM_POOL_LIST, &list)) {
		if (errno != ENOSPC)
			return device_failed("list the pool", error);
		list.extents = (uintptr_t)g_array_set_size(pool, list.nr_extents)->data;
	}
	g_array_set_size(pool, list.nr_extents);
	return true;
}

static void add_region(struct domain *domain, const struct zebram_region *info,
		       const struct zebram_extent *extents)
{
	struct region *region = g_new0(struct region, 1);

	region->name = g_strdup(info->name);
	region->kind = info->kind;
	region->file_bytes = info->file_bytes;
	region->huge = info->flags & ZEBRAM_REGION_HUGE;
	for (unsigned int i = 0; i < info->nr_extents; i++)
		extents_add(&region->extents, extents[i].start, extents[i].bytes);
	region->bytes = extent_list_bytes(&region->extents);
	if (info->kind == ZEBRAM_KIND_SAFE)
		domain->safe_bytes += region->bytes;
	else
		domain->guard_bytes += region->bytes;
	g_ptr_array_add(domain->regions, region);
}

static struct domain *add_domain(struct snapshot *snapshot, const struct zebram_domain *info,
				 GError **error)
{
	const struct zebram_region *regions = (const void *)(uintptr_t)info->regions;
	const struct zebram_extent *extents = (const void *)(uintptr_t)info->extents;
	struct domain *domain = g_new0(struct domain, 1);

	domain->id = info->id;
	domain->name = g_strdup(info->name);
	domain->dying = info->flags & ZEBRAM_DOMAIN_DYING;
	domain->filling = info->flags & ZEBRAM_DOMAIN_FILLING;
	domain->open_files = info->open_files;
	domain->regions = g_ptr_array_new_with_free_func(region_free);
	for (unsigned int i = 0; i < info->nr_regions; extents += regions[i++].nr_extents)
		add_region(domain, &regions[i], extents);
	if (regions[0].flags & ZEBRAM_REGION_TABLES) {
		snapshot->table_bytes += domain->safe_bytes + domain->guard_bytes;
		g_ptr_array_add(snapshot->stores, domain);
	} else {
		snapshot->safe_bytes += domain->safe_bytes;
		snapshot->guard_bytes += domain->guard_bytes;
		g_ptr_array_add(snapshot->domains, domain);
	}
	snapshot->unowned_bytes -= domain->safe_bytes + domain->guard_bytes;
	if (!label_parse(info->name, info->label, &domain->label, error))
		return NULL;
	return domain;
}

struct domain *snapshot_add(struct snapshot *snapshot, const struct zebram_domain *info,
			    GError **error)
{
	forget_layout(snapshot);
	return add_domain(snapshot, info, error);
}

static bool is_in_use(const struct snapshot *snapshot, const struct domain *store)
{
	for (unsigned int i = 0; i < snapshot->domains->len; i++) {
		const struct domain *user = snapshot->domains->pdata[i];

		if (user->store_id == store->id)
			return true;
	}
	return false;
}

void snapshot_remove(struct snapshot *snapshot, const struct domain *domain)
{
	const struct domain *store = snapshot_store_of(snapshot, domain);

	forget_layout(snapshot);
	snapshot->safe_bytes -= domain->safe_bytes;
	snapshot->guard_bytes -= domain->guard_bytes;
	snapshot->unowned_bytes += domain->safe_bytes + domain->guard_bytes;
	g_ptr_array_remove(snapshot->domains, (void *)domain);
	if (!store || is_in_use(snapshot, store))
		return;
	snapshot->table_bytes -= store->safe_bytes + store->guard_bytes;
	snapshot->unowned_bytes += store->safe_bytes + store->guard_bytes;
	g_ptr_array_remove(snapshot->stores, (void *)store);
}

/* A domain that has just gone, or one of an older module, is left without a cover. */
static void read_cover(int device, struct domain *domain)
{
	struct zebram_cover cover = { .id = domain->id };

	if (ioctl(device, ZEBRAM_COVER_GET, &cover))
		return;
	domain->store_id = cover.store;
	domain->table_quota = cover.quota_pages;
	domain->table_pages = cover.table_pages;
	domain->holder = cover.holder;
	domain->allow_uncovered = cover.flags & ZEBRAM_COVER_ALLOW_UNCOVERED;
}

/* A dying domain may go between two calls, so any call may need more room than the last. */
static bool read_domains(int device, struct snapshot *snapshot, GError **error)
{
	struct zebram_domain info = { .nr_regions = 1, .nr_extents = 1 };

	for (;;) {
		g_autofree struct zebram_region *regions =
			g_new0(struct zebram_region, info.nr_regions);
		g_autofree struct zebram_extent *extents =
			g_new0(struct zebram_extent, info.nr_extents);

		info.regions = (uintptr_t)regions;
		info.extents = (uintptr_t)extents;
		if (!ioctl(device, ZEBRAM_DOMAIN_GET, &info)) {
			struct domain *domain = add_domain(snapshot, &info, error);

			if (!domain)
				return false;
			read_cover(device, domain);
			info.id++;
		} else if (errno == ENOENT) {
			return true;
		} else if (errno != ENOSPC) {
			return device_failed("list the domains", error);
		}
	}
}

struct snapshot *snapshot_read(int device, GError **error)
{
	g_autoptr(GArray) pool = g_array_new(false, true, sizeof(struct zebram_pool_extent));
	g_autoptr(Snapshot) snapshot = NULL;

	if (!read_pool(device, pool, error))
		return NULL;
	snapshot = snapshot_new(pool);
	if (!read_domains(device, snapshot, error))
		return NULL;
	return g_steal_pointer(&snapshot);
}

uint64_t snapshot_stamp(int device)
{
	g_autoptr(GArray) pool = g_array_new(false, true, sizeof(struct zebram_pool_extent));
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	struct zebram_domain info;
	uint64_t digest[4];
	size_t bytes = sizeof(digest);

	if (read_pool(device, pool, NULL))
		g_checksum_update(checksum, (const void *)pool->data,
				  pool->len * sizeof(struct zebram_pool_extent));
	/* Ids alone would not do, because they start anew if the module is reloaded. */
	for (uint64_t from = 0; device_next(device, from, &info); from = info.id + 1) {
		const uint64_t numbers[] = { info.id, info.nr_extents, info.flags };

		g_checksum_update(checksum, (const void *)numbers, sizeof(numbers));
		g_checksum_update(checksum, (const void *)info.name, -1);
	}
	g_checksum_get_digest(checksum, (void *)digest, &bytes);
	return digest[0];
}

struct snapshot *snapshot_take(GError **error)
{
	AUTO_CLOSE int device = -1;

	device = device_open(LOCK_SH, error);
	if (device < 0)
		return NULL;
	return snapshot_read(device, error);
}

void snapshot_pool_on(const struct snapshot *snapshot, int node, struct extent_list *list)
{
	for (unsigned int i = 0; i < snapshot->pool->len; i++) {
		const struct zebram_pool_extent *extent =
			&g_array_index(snapshot->pool, struct zebram_pool_extent, i);

		if (node == ZEBRAM_ANY_NODE || node == extent->node)
			extents_add(list, extent->start, extent->bytes);
	}
}

uint64_t snapshot_pool_bytes_on(const struct snapshot *snapshot, int node)
{
	struct extent_list extents = { 0 };
	uint64_t bytes;

	snapshot_pool_on(snapshot, node, &extents);
	bytes = extent_list_bytes(&extents);
	extent_list_free(&extents);
	return bytes;
}

const char *domain_title(const struct domain *domain)
{
	return domain->label.vm ?: domain->name;
}

static struct layout_domain lay_out(const struct domain *domain)
{
	struct layout_domain out = {
		.name = domain_title(domain),
		.policy = domain->label.policy,
		.guard_rows = domain->label.guard_rows,
		.fence_rows = domain->label.fence_rows,
	};

	for (unsigned int i = 0; i < domain->regions->len; i++) {
		const struct region *region = domain->regions->pdata[i];

		extents_append(region->kind == ZEBRAM_KIND_SAFE ? &out.safe : &out.guard,
			       &region->extents);
	}
	return out;
}

static unsigned int owner_count(const struct snapshot *snapshot)
{
	return snapshot->domains->len + snapshot->stores->len;
}

/* Counts through the domains, and then the stores. */
static struct domain *owner_at(const struct snapshot *snapshot, unsigned int index)
{
	if (index < snapshot->domains->len)
		return snapshot->domains->pdata[index];
	return snapshot->stores->pdata[index - snapshot->domains->len];
}

const struct layout *snapshot_layout(struct snapshot *snapshot, const struct map *map)
{
	struct layout *layout = &snapshot->layout;
	struct layout_domain *domains;

	layout->map = map;
	if (layout->domains)
		return layout;
	/* One more, so that there is an array even without domains. */
	domains = g_new0(struct layout_domain, owner_count(snapshot) + 1);
	for (unsigned int i = 0; i < owner_count(snapshot); i++)
		domains[i] = lay_out(owner_at(snapshot, i));
	layout->domains = domains;
	layout->domain_count = owner_count(snapshot);
	snapshot_pool_on(snapshot, ZEBRAM_ANY_NODE, &layout->pool);
	return layout;
}

static struct layout_domain outline_of(struct domain *domain)
{
	if (!domain->outline.count) {
		for (unsigned int i = 0; i < domain->regions->len; i++) {
			const struct region *region = domain->regions->pdata[i];

			extents_append(&domain->outline, &region->extents);
		}
		extent_list_normalize(&domain->outline);
	}
	return (struct layout_domain){
		.policy = LAYOUT_FENCED,
		.fence_rows = domain->label.fence_rows,
		.safe = domain->outline,
	};
}

const struct layout *snapshot_outline(struct snapshot *snapshot, const struct map *map)
{
	struct layout *outline = &snapshot->outline;
	struct layout_domain *domains;

	outline->map = map;
	if (outline->domains)
		return outline;
	domains = g_new0(struct layout_domain, owner_count(snapshot) + 1);
	for (unsigned int i = 0; i < owner_count(snapshot); i++)
		domains[i] = outline_of(owner_at(snapshot, i));
	outline->domains = domains;
	outline->domain_count = owner_count(snapshot);
	snapshot_pool_on(snapshot, ZEBRAM_ANY_NODE, &outline->pool);
	return outline;
}

bool snapshot_account(struct snapshot *snapshot, const struct config *config,
		      struct plan_accounts *accounts)
{
	struct remap_error why;

	if (!config || !snapshot_check_map(snapshot, config->map_identity, NULL))
		return false;
	return !plan_account(snapshot_layout(snapshot, config->map), LAYOUT_DEFAULT_FENCE_ROWS,
			     accounts, &why);
}

char *snapshot_describe_pool(struct snapshot *snapshot, const struct config *config)
{
	struct plan_accounts accounts;

	if (!snapshot_account(snapshot, config, &accounts))
		return g_strdup(human(snapshot->pool_bytes));
	return g_strdup_printf("%s, of which %s is free", human(snapshot->pool_bytes),
			       human(accounts.free));
}

uint64_t snapshot_unused_id(const struct snapshot *snapshot)
{
	uint64_t highest = 0;

	for (unsigned int i = 0; i < owner_count(snapshot); i++)
		highest = MAX(highest, owner_at(snapshot, i)->id);
	return highest + 1;
}

const struct domain *snapshot_find(const struct snapshot *snapshot, const char *name)
{
	for (unsigned int i = 0; i < snapshot->domains->len; i++) {
		const struct domain *domain = snapshot->domains->pdata[i];

		if (!domain->dying && !strcmp(domain->name, name))
			return domain;
	}
	return NULL;
}

bool snapshot_name_is_taken(const struct snapshot *snapshot, const char *name)
{
	for (unsigned int i = 0; i < owner_count(snapshot); i++) {
		const struct domain *owner = owner_at(snapshot, i);

		if (!owner->dying && !strcmp(owner->name, name))
			return true;
	}
	return false;
}

const struct domain *snapshot_store_of(const struct snapshot *snapshot, const struct domain *domain)
{
	for (unsigned int i = 0; i < snapshot->stores->len; i++) {
		const struct domain *store = snapshot->stores->pdata[i];

		if (store->id == domain->store_id)
			return store;
	}
	return NULL;
}

int snapshot_node_of(const struct snapshot *snapshot, const struct domain *domain)
{
	const struct region *first = domain->regions->pdata[0];

	for (unsigned int i = 0; i < snapshot->pool->len; i++) {
		const struct zebram_pool_extent *extent =
			&g_array_index(snapshot->pool, struct zebram_pool_extent, i);

		if (first->extents.at[0].start - extent->start < extent->bytes)
			return extent->node;
	}
	return ZEBRAM_ANY_NODE;
}

const struct region *domain_find_region(const struct domain *domain, const char *name)
{
	for (unsigned int i = 0; i < domain->regions->len; i++) {
		const struct region *region = domain->regions->pdata[i];

		if (!strcmp(region->name, name))
			return region;
	}
	return NULL;
}

bool snapshot_check_map(const struct snapshot *snapshot, const char *identity, GError **error)
{
	for (unsigned int i = 0; i < owner_count(snapshot); i++) {
		const struct domain *domain = owner_at(snapshot, i);

		if (strcmp(domain->label.map, identity) != 0)
			return refuse(
				error,
				"domain %s was planned with another map; go back to that map, or stop the domain first",
				domain_title(domain));
	}
	return true;
}
