// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "remapper/bits.h"
#include "remapper/layout.h"

static const char *const policy_names[] = { [LAYOUT_ZEBRA] = "zebra", [LAYOUT_FENCED] = "fenced" };

static uint64_t end_of(const struct extent *extent)
{
	return extent->start + extent->bytes;
}

int extent_list_add(struct extent_list *list, uint64_t start, uint64_t bytes)
{
	if (list->count && end_of(&list->at[list->count - 1]) == start) {
		list->at[list->count - 1].bytes += bytes;
		return 0;
	}
	if (list->count >= list->room) {
		size_t room = max_u64(2 * list->count, 16);
		struct extent *at = reallocarray(list->at, room, sizeof(*at));

		if (!at)
			return -ENOMEM;
		list->at = at;
		list->room = room;
	}
	list->at[list->count++] = (struct extent){ start, bytes };
	return 0;
}

static int by_start(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static bool is_sorted(const struct extent_list *list)
{
	for (size_t i = 1; i < list->count; i++)
		if (list->at[i].start < list->at[i - 1].start)
			return false;
	return true;
}

void extent_list_normalize(struct extent_list *list)
{
	size_t kept = 0;

	if (!is_sorted(list))
		qsort(list->at, list->count, sizeof(*list->at), by_start);
	for (size_t i = 0; i < list->count; i++) {
		const struct extent *next = &list->at[i];
		struct extent *last = kept ? &list->at[kept - 1] : NULL;

		if (last && next->start <= end_of(last))
			last->bytes = max_u64(end_of(last), end_of(next)) - last->start;
		else if (next->bytes)
			list->at[kept++] = *next;
	}
	list->count = kept;
}

uint64_t extent_list_bytes(const struct extent_list *list)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < list->count; i++)
		bytes += list->at[i].bytes;
	return bytes;
}

void extent_list_free(struct extent_list *list)
{
	free(list->at);
	*list = (struct extent_list){ 0 };
}

static bool row_is_full(const struct map *map, uint32_t row)
{
	uint64_t dram = row * map_row_bytes(map), end = dram + map_row_bytes(map), phys;

	while (dram < end) {
		uint64_t bytes = map_to_phys(map, dram, &phys);

		if (!bytes)
			return false;
		dram += bytes;
	}
	return true;
}

int extent_list_add_rows(struct extent_list *list, const struct map *map, uint32_t first,
			 uint32_t end)
{
	for (uint32_t row = first; row < end; row++) {
		uint64_t dram = row * map_row_bytes(map), left = map_row_bytes(map), phys;

		if (!row_is_full(map, row))
			continue;
		while (left) {
			uint64_t bytes = min_u64(map_to_phys(map, dram, &phys), left);

			if (extent_list_add(list, phys, bytes))
				return -ENOMEM;
			dram += bytes;
			left -= bytes;
		}
	}
	extent_list_normalize(list);
	return 0;
}

void layout_domain_free(struct layout_domain *domain)
{
	extent_list_free(&domain->safe);
	extent_list_free(&domain->guard);
}

const char *layout_policy_name(enum layout_policy policy)
{
	return policy_names[policy];
}

bool layout_policy_parse(const char *name, enum layout_policy *policy)
{
	for (size_t i = 0; i < ARRAY_SIZE(policy_names); i++)
		if (!strcasecmp(name, policy_names[i])) {
			*policy = i;
			return true;
		}
	return false;
}
