// SPDX-License-Identifier: GPL-2.0-or-later
#include "index.h"

int zstore_index_init(struct zstore_index *index, const struct zstore_layout *layout,
		      size_t check_size, const struct zint_allocator *allocator)
{
	u32 i;

	index->layout = *layout;
	index->check_size = check_size ?: 1; /* spares the unchecked profile a case of its own */
	index->slots = zint_alloc(allocator, layout->slots * sizeof(*index->slots));
	index->checks = zint_alloc(allocator, layout->slots * index->check_size);
	index->stripes = zint_alloc(allocator, layout->stripes * sizeof(*index->stripes));
	if (!index->slots || !index->checks || !index->stripes)
		return -ENOMEM;
	for (i = 0; i < layout->stripes; i++)
		plat_spin_init(&index->stripes[i].lock);
	return 0;
}

void zstore_index_exit(struct zstore_index *index, const struct zint_allocator *allocator)
{
	zint_free(allocator, index->slots, index->layout.slots * sizeof(*index->slots));
	zint_free(allocator, index->checks, index->layout.slots * index->check_size);
	zint_free(allocator, index->stripes, index->layout.stripes * sizeof(*index->stripes));
}

void zstore_index_set_state(struct zstore_index *index, u32 nr, enum zstore_state state)
{
	struct zstore_index_stripe *stripe = zstore_index_stripe_of(index, nr);

	stripe->slots_in[index->slots[nr].state]--;
	stripe->slots_in[state]++;
	index->slots[nr].state = state;
}

void zstore_index_clear(struct zstore_index *index, u32 nr)
{
	struct zstore_slot *slot = &index->slots[nr];

	zstore_index_set_state(index, nr, ZSTORE_EMPTY);
	zstore_index_stripe_of(index, nr)->compressed_bytes -= slot->length;
	*slot = (struct zstore_slot){ .repairs = slot->repairs };
}

void zstore_index_set_record(struct zstore_index *index, const struct zint_seal *seal,
			     struct zstore_extent extent)
{
	struct zstore_slot *slot = &index->slots[seal->slot];

	zstore_index_clear(index, seal->slot);
	zstore_index_set_state(index, seal->slot, ZSTORE_STORED);
	zstore_index_stripe_of(index, seal->slot)->compressed_bytes += seal->length;
	slot->counter = seal->counter;
	slot->length = seal->length;
	slot->span = extent.span;
	slot->unit = extent.unit;
	memcpy(index->checks + seal->slot * index->check_size, seal->check, index->check_size);
}

void zstore_index_get_seal(const struct zstore_index *index, u32 nr, struct zint_seal *seal)
{
	seal->slot = nr;
	seal->counter = index->slots[nr].counter;
	seal->length = index->slots[nr].length;
	memcpy(seal->check, index->checks + nr * index->check_size, index->check_size);
}

void zstore_index_add_stats(struct zstore_index *index, struct zstore_stats *stats)
{
	u32 i;

	for (i = 0; i < index->layout.stripes; i++) {
		struct zstore_index_stripe *stripe = &index->stripes[i];
		const u32 *in = stripe->slots_in;
		u64 cached;

		plat_spin_lock(&stripe->lock);
		cached = in[ZSTORE_DIRTY] + in[ZSTORE_LEAVING] + in[ZSTORE_CLEAN];
		stats->cached_pages += cached;
		stats->filled_pages += in[ZSTORE_FILLED];
		stats->guard_pages += in[ZSTORE_CLEAN] + in[ZSTORE_STORED];
		stats->data_bytes +=
			(cached + in[ZSTORE_FILLED] + in[ZSTORE_STORED]) * ZSTORE_PAGE_SIZE;
		stats->compressed_bytes += stripe->compressed_bytes;
		plat_spin_unlock(&stripe->lock);
	}
}
