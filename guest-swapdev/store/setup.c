// SPDX-License-Identifier: GPL-2.0-or-later
/* Sizes a store, makes all the memory that it will ever need, and accounts for it. */
#include "store-private.h"

#define MAX_SPANS (1U << 31)
/*
 * One span in this many is spare. Half of the spares can replace retired spans, and the other half
 * keep the search for an empty span short when all slots are full.
 */
#define SPARE_SPAN_SHARE 64
#define STRIPES_PER_WORKER 32
#define MAX_STRIPES 4096

static bool config_is_valid(const struct zstore_config *config)
{
	if (!config->guard || (unsigned long)config->guard % 64)
		return false;
	if (!config->profile || !(zint_profile_is_safe(config->profile) || config->benchmark))
		return false;
	if (config->line_limit && config->line_limit < ZSTORE_MIN_LINE_LIMIT)
		return false;
	return config->workers && config->allocator.alloc && config->allocator.free;
}

static int plan_layout(struct zstore_layout *layout, const struct zstore_config *config)
{
	u32 span_units = zstore_units(zint_record_size(config->profile, ZSTORE_PAGE_SIZE));
	u64 spans = config->guard_bytes / ((u64)span_units * ZSTORE_UNIT);
	/* Each worker may hold a new record while the slot still has its old one. */
	u64 spare = spans / SPARE_SPAN_SHARE + config->workers;

	if (spans > MAX_SPANS)
		return -E2BIG;
	if (spans <= spare)
		return -ENOSPC;

	layout->spans = spans;
	layout->span_units = span_units;
	layout->retirable = spans / SPARE_SPAN_SHARE / 2;
	layout->slots = config->slots ?: spans - spare;
	layout->overcommitted = layout->slots > spans - spare;
	layout->stripes = STRIPES_PER_WORKER;
	while (layout->stripes < MAX_STRIPES &&
	       layout->stripes / STRIPES_PER_WORKER < config->workers)
		layout->stripes *= 2;
	return 0;
}

static void *counted_alloc(void *context, size_t bytes)
{
	struct zstore *store = context;

	store->trusted_bytes += bytes;
	return zint_alloc(&store->config.allocator, bytes);
}

static void counted_free(void *context, void *memory, size_t bytes)
{
	struct zstore *store = context;

	store->trusted_bytes -= bytes;
	zint_free(&store->config.allocator, memory, bytes);
}

static int create_workers(struct zstore *store)
{
	u32 count = store->config.workers;
	u8 key[ZINT_KEY_SIZE];
	int err;
	u32 i;

	store->workers = zint_alloc(&store->allocator, count * sizeof(*store->workers));
	if (!store->workers)
		return -ENOMEM;

	err = plat_random(key, sizeof(key));
	for (i = 0; i < count && !err; i++) {
		struct zstore_worker *worker = &store->workers[i];

		plat_mutex_init(&worker->lock);
		worker->store = store;
		worker->counter = i;
		worker->cursor = (u64)store->layout.spans * i / count;
		err = zint_codec_create(&worker->codec, store->config.profile, key,
					&store->allocator);
	}
	plat_wipe(key, sizeof(key));
	return err;
}

static void destroy_workers(struct zstore *store)
{
	u32 i;

	for (i = 0; store->workers && i < store->config.workers; i++)
		zint_codec_destroy(store->workers[i].codec);
	zint_free(&store->allocator, store->workers,
		  store->config.workers * sizeof(*store->workers));
}

/* After a failure, each part's exit function frees as much as was made. */
static int create_parts(struct zstore *store)
{
	const struct zint_allocator *allocator = &store->allocator;
	const struct zstore_config *config = &store->config;
	const struct zstore_layout *layout = &store->layout;
	int err;

	err = zstore_index_init(&store->index, layout, zint_check_size(config->profile), allocator);
	if (!err)
		err = zstore_space_init(&store->space, layout, allocator);
	if (!err)
		err = zstore_guard_init(&store->guard, layout, config, allocator);
	if (!err)
		err = zstore_cache_init(&store->cache, min(config->cache_pages, layout->slots),
					allocator);
	if (!err)
		err = create_workers(store);
	return err;
}

int zstore_create(struct zstore **out, const struct zstore_config *config)
{
	struct zstore_layout layout;
	struct zstore *store;
	int err;

	if (!config_is_valid(config))
		return -EINVAL;
	err = plan_layout(&layout, config);
	if (err)
		return err;

	store = zint_alloc(&config->allocator, sizeof(*store));
	if (!store)
		return -ENOMEM;
	store->config = *config;
	store->layout = layout;
	store->trusted_bytes = sizeof(*store);
	store->allocator.alloc = counted_alloc;
	store->allocator.free = counted_free;
	store->allocator.context = store;

	err = create_parts(store);
	if (err) {
		zstore_destroy(store);
		return err;
	}
	*out = store;
	return 0;
}

void zstore_destroy(struct zstore *store)
{
	struct zint_allocator allocator;

	if (!store)
		return;
	destroy_workers(store);
	zstore_cache_exit(&store->cache, &store->allocator);
	zstore_guard_exit(&store->guard, &store->allocator);
	zstore_space_exit(&store->space, &store->allocator);
	zstore_index_exit(&store->index, &store->allocator);

	allocator = store->config.allocator;
	zint_free(&allocator, store, sizeof(*store));
}

u32 zstore_slots(const struct zstore *store)
{
	return store->layout.slots;
}

static u64 total(struct zstore *store, enum zstore_event event)
{
	u64 sum = 0;
	u32 i;

	for (i = 0; i < store->config.workers; i++)
		sum += plat_atomic_read(&store->workers[i].events[event]);
	return sum;
}

void zstore_get_stats(struct zstore *store, struct zstore_stats *stats)
{
	u64 cache_bytes = (u64)store->cache.size * ZSTORE_PAGE_SIZE;

	*stats = (struct zstore_stats){
		.size_bytes = (u64)store->layout.slots * ZSTORE_PAGE_SIZE,
		.guard_bytes = store->config.guard_bytes,
		.cache_bytes = cache_bytes,
		.metadata_bytes = store->trusted_bytes - cache_bytes,
		.reads = total(store, ZSTORE_READS),
		.writes = total(store, ZSTORE_WRITES),
		.failed_writes = total(store, ZSTORE_FAILED_WRITES),
		.cache_hits = total(store, ZSTORE_CACHE_HITS),
		.repaired = total(store, ZSTORE_REPAIRED),
		.repaired_bits = total(store, ZSTORE_REPAIRED_BITS),
		.lost = total(store, ZSTORE_LOST),
		.scrubbed = total(store, ZSTORE_SCRUBBED),
		.waits = total(store, ZSTORE_WAITS),
	};
	zstore_index_add_stats(&store->index, stats);
	zstore_space_add_stats(&store->space, stats);
}
