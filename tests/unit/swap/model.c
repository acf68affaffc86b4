// SPDX-License-Identifier: GPL-2.0-or-later
/* Seeded random requests, held against a plain array. */
#include "../rounds.h"
#include "harness.h"

#define THREADS 4
#define MAX_SLOTS 256
#define SHARED_SLOTS 3

/* A page is known by its first word, and 0 stands for zeros. */
struct client {
	pthread_t thread;
	struct zstore *store;
	u64 seed;
	u32 first, step; /* its own slots */
	u32 rounds;
	u64 held[MAX_SLOTS];
	bool may_fill_up;
	unsigned int faults; /* cmocka's assertions are not for threads */
};

static struct page page_for(u64 name)
{
	struct page page = { { 0 } };

	if (name % 8)
		return make_page(name, name % 8 < 3 ? INCOMPRESSIBLE : 16 + name % 4081);
	for (size_t i = 0; i < ARRAY_SIZE(page.words); i++)
		page.words[i] = name;
	return page;
}

/* Returns the name of the page in @slot, which must be whole. */
static u64 read_name(struct client *client, u32 slot)
{
	struct page page, wanted;

	client->faults += zstore_read(client->store, slot, &page) != 0;
	wanted = page_for(page.words[0]);
	client->faults += memcmp(&page, &wanted, sizeof(page)) != 0;
	return page.words[0];
}

static void write_name(struct client *client, u32 slot, u64 name)
{
	struct page page = page_for(name);
	int err = zstore_write(client->store, slot, &page);

	if (!err)
		client->held[slot] = name;
	else if (err != -ENOSPC || !client->may_fill_up)
		client->faults++;
}

static void request(struct client *client, u32 slot, bool shared)
{
	u32 choice = random_below(&client->seed, 200);

	if (choice < 90) {
		write_name(client, slot, next_random(&client->seed));
	} else if (choice < 100) {
		zstore_scrub(client->store, &slot, 3);
	} else if (choice < 189) {
		client->faults += read_name(client, slot) != client->held[slot] && !shared;
	} else if (choice < 199) {
		zstore_discard(client->store, slot);
		client->held[slot] = 0;
	} else {
		client->faults += zstore_drain_cache(client->store) && !client->may_fill_up;
	}
}

static void *run_client(void *argument)
{
	struct client *client = argument;
	u32 own = DIV_ROUND_UP(zstore_slots(client->store) - client->first, client->step);

	for (u32 round = 0; round < client->rounds; round++) {
		request(client, client->first + random_below(&client->seed, own) * client->step,
			false);
		request(client, random_below(&client->seed, SHARED_SLOTS), true);
	}
	for (u32 i = 0; i < own; i++) {
		u32 slot = client->first + i * client->step;

		client->faults += read_name(client, slot) != client->held[slot];
	}
	return NULL;
}

static void expect_nothing_left_after_discards(struct zstore *store)
{
	struct zstore_stats stats;

	for (u32 slot = 0; slot < zstore_slots(store); slot++)
		zstore_discard(store, slot);
	stats = stats_of(store);
	assert_int_equal(stats.data_bytes, 0);
	assert_int_equal(stats.guard_pages, 0);
	assert_int_equal(stats.compressed_bytes, 0);
	assert_int_equal(stats.guard_used_bytes, 0);
	assert_int_equal(stats.guard_span_bytes, 0);
	assert_int_equal(stats.lost, 0);
	assert_int_equal(stats.repaired > 0, machine.flip_one_in > 0);
	assert_int_equal(stats.retired_bytes > 0, machine.flip_one_in > 0);
}

static void run(u32 threads, u32 workers, u32 cache_pages, u32 slots)
{
	struct zstore_config config = make_config(machine.flip_one_in ? MAX_SLOTS : 40);
	struct client clients[THREADS];
	unsigned int allocations;
	struct zstore *store;

	config.workers = workers;
	config.cache_pages = cache_pages;
	config.slots = slots;
	store = open_store(&config);
	allocations = heap.allocations;

	for (u32 i = 0; i < threads; i++) {
		clients[i] = (struct client){
			.store = store,
			.seed = cache_pages * THREADS + i,
			.first = SHARED_SLOTS + i,
			.step = threads,
			.rounds = rounds_of(500, 3000),
			.may_fill_up = slots,
		};
		assert_int_equal(pthread_create(&clients[i].thread, NULL, run_client, &clients[i]),
				 0);
	}
	for (u32 i = 0; i < threads; i++)
		pthread_join(clients[i].thread, NULL);
	for (u32 i = 0; i < threads; i++)
		assert_int_equal(clients[i].faults, 0);

	assert_int_equal(heap.allocations, allocations);
	assert_int_equal(stats_of(store).failed_writes > 0, slots > 0);
	expect_nothing_left_after_discards(store);
	close_store(store, &config);
}

static void run_with_each_cache(u32 threads, u32 workers, u32 slots)
{
	run(threads, workers, 0, slots);
	run(threads, workers, 1, slots);
	run(threads, workers, 12, slots);
}

static void one_thread_sees_an_array(void **state)
{
	run_with_each_cache(1, 1, 0);
}

static void one_thread_sees_an_array_when_overcommitted(void **state)
{
	run_with_each_cache(1, 1, MAX_SLOTS);
}

static void many_threads_see_an_array(void **state)
{
	run_with_each_cache(THREADS, THREADS, 0);
}

static void many_threads_see_an_array_when_overcommitted(void **state)
{
	run_with_each_cache(THREADS, THREADS, MAX_SLOTS);
}

static void threads_can_outnumber_workers(void **state)
{
	run_with_each_cache(THREADS, 2, 0);
}

static void many_threads_see_an_array_while_bits_flip(void **state)
{
	machine.flip_one_in = 4;
	run_with_each_cache(THREADS, THREADS, 0);
	machine.flip_one_in = 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_thread_sees_an_array),
		cmocka_unit_test(one_thread_sees_an_array_when_overcommitted),
		cmocka_unit_test(many_threads_see_an_array),
		cmocka_unit_test(many_threads_see_an_array_when_overcommitted),
		cmocka_unit_test(threads_can_outnumber_workers),
		cmocka_unit_test(many_threads_see_an_array_while_bits_flip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
