// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <x86intrin.h>

#include "core/file.h"
#include "core/size.h"
#include "map/load.h"
#include "pool/domain.h"
#include "pool/probe.h"
#include "pool/snapshot.h"

#define MOST_ROWS 128
#define LEAST_ROWS 16
#define MOST_NODES 64

struct window {
	uint64_t start, bytes;
	const char *at;
};

static int by_start(const void *left, const void *right)
{
	const struct window *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int compare_address(const void *key, const void *member)
{
	const struct window *window = member;
	uint64_t phys = *(const uint64_t *)key;

	if (phys < window->start)
		return -1;
	return phys - window->start >= window->bytes;
}

static const char *pointer_to(const Probe *probe, uint64_t phys)
{
	const struct window *window = bsearch(&phys, probe->windows->data, probe->windows->len,
					      sizeof(*window), compare_address);

	if (!window)
		g_error("an address outside the borrowed frames was to be timed");
	return window->at + (phys - window->start);
}

/*
 * Both loads are under way together, so they overlap unless they need the same bank. The
 * alignment keeps the instructions in one page, where the lab's model can pair them up.
 */
static inline void read_and_flush(const char *a, const char *b)
{
	__asm__ volatile(".p2align 5\n\t"
			 "movl (%0), %%eax\n\t"
			 "movl (%1), %%eax\n\t"
			 "clflush (%0)\n\t"
			 "clflush (%1)\n\t"
			 "mfence\n\t"
			 "lfence"
			 :
			 : "r"(a), "r"(b)
			 : "eax", "memory");
}

/* The first round is not timed. It fills the TLB, and closes whatever rows were open. */
static uint64_t measure(void *context, uint64_t phys_a, uint64_t phys_b)
{
	const char *a = pointer_to(context, phys_a), *b = pointer_to(context, phys_b);
	uint64_t start;

	read_and_flush(a, b);
	start = __rdtsc();
	_mm_lfence();
	for (int round = 1; round < VERIFY_ROUNDS; round++)
		read_and_flush(a, b);
	return __rdtsc() - start;
}

/* This spins, because a CPU that has slept is slow for a while and may wake up elsewhere. */
static uint64_t wait_until(void *context, uint64_t ns)
{
	for (;;) {
		struct timespec time;
		uint64_t now;

		clock_gettime(CLOCK_MONOTONIC, &time);
		now = time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
		if (now >= ns)
			return now;
	}
}

/* Gives @request a file for each node that the pool has memory on. */
static void add_files(struct domain_request *request, const struct snapshot *snapshot,
		      GStringChunk *names)
{
	for (unsigned int i = 0; i < snapshot->pool->len && request->nr_files < MOST_NODES; i++) {
		int node = g_array_index(snapshot->pool, struct zebram_pool_extent, i).node;
		g_autofree char *name = g_strdup_printf("node%d", node);
		bool known = false;

		for (size_t n = 0; n < request->nr_files; n++)
			known |= request->files[n].node == node;
		if (!known)
			request->files[request->nr_files++] = (struct domain_file){
				.name = g_string_chunk_insert(names, name),
				.node = node,
			};
	}
}

static bool create_with(struct domain_request *request, uint64_t bytes, GError **error)
{
	for (size_t i = 0; i < request->nr_files; i++)
		request->files[i].bytes = bytes;
	return domain_create(request, error);
}

/* Takes fewer rows where the pool is nearly full, and at last the rows of any one node. */
static bool create(struct domain_request *request, uint64_t row_bytes, GError **error)
{
	for (unsigned int rows = MOST_ROWS; request->nr_files && rows >= LEAST_ROWS; rows /= 2)
		if (create_with(request, rows * row_bytes, NULL))
			return true;
	request->nr_files = 1;
	request->files[0] = (struct domain_file){ .name = "any", .node = ZEBRAM_ANY_NODE };
	return create_with(request, LEAST_ROWS * row_bytes, error);
}

static bool map_region(Probe *probe, const char *directory, const struct region *region,
		       GError **error)
{
	g_autofree char *path = g_build_filename(directory, region->name, NULL);
	AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
	const char *at = MAP_FAILED;

	if (file >= 0)
		at = mmap(NULL, region->bytes, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
	if (at == MAP_FAILED)
		return file_failed(path, "see 'zebram check'", error);
	for (size_t i = 0; i < region->extents.count; i++) {
		const struct extent *extent = &region->extents.at[i];
		struct window window = { extent->start, extent->bytes, at };

		g_array_append_val(probe->windows, window);
		extents_add(&probe->frames, extent->start, extent->bytes);
		at += extent->bytes;
	}
	return true;
}

static bool map_regions(Probe *probe, const char *name, const char *directory, GError **error)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(error);
	const struct domain *domain;

	if (!snapshot)
		return false;
	domain = snapshot_find(snapshot, name);
	if (!domain)
		return refuse(error, "domain %s was destroyed by someone else; try again", name);
	for (unsigned int i = 0; i < domain->regions->len; i++) {
		const struct region *region = domain->regions->pdata[i];

		if (region->file_bytes && !map_region(probe, directory, region, error))
			return false;
	}
	g_array_sort(probe->windows, by_start);
	extent_list_normalize(&probe->frames);
	return true;
}

static bool map_domain(Probe *probe, const char *name, GError **error)
{
	char directory[] = "/run/zebram-verify-XXXXXX";
	bool good;

	if (!g_mkdtemp(directory))
		return file_failed(directory, "check that /run is writable", error);
	good = domain_mount(name, directory, 0, 0, error) &&
	       map_regions(probe, name, directory, error);
	domain_unmount(directory, NULL);
	rmdir(directory);
	return good;
}

/*
 * A destroyed domain keeps its frames for as long as they are mapped. So the domain is
 * destroyed at once, and nothing is left to clean up however this process ends.
 */
static bool borrow(Probe *probe, struct domain_request *request, uint64_t row_bytes, GError **error)
{
	bool good;

	if (!create(request, row_bytes, error))
		return false;
	good = map_domain(probe, request->name, error);
	domain_destroy(request->name, NULL);
	return good;
}

Probe *probe_open(uint64_t row_bytes, GError **error)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(error);
	g_autoptr(GStringChunk) names = g_string_chunk_new(ZEBRAM_NAME_SIZE);
	g_autofree char *name = g_strdup_printf("map-verify-%d", getpid());
	g_autoptr(Probe) probe = g_new0(Probe, 1);
	struct domain_file files[MOST_NODES];
	struct domain_request request = {
		.name = name,
		.policy = LAYOUT_FENCED,
		.fence_rows = LAYOUT_DEFAULT_FENCE_ROWS,
		.files = files,
		.manifest = "",
	};
	sigset_t all, saved;
	bool good;

	probe->windows = g_array_new(false, false, sizeof(struct window));
	probe->timer = (struct verify_timer){ measure, wait_until, probe };
	if (!snapshot)
		return NULL;
	add_files(&request, snapshot, names);
	/* An interruption must not fall between the domain's creation and its destruction. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &saved);
	good = borrow(probe, &request, row_bytes, error);
	sigprocmask(SIG_SETMASK, &saved, NULL);
	if (!good)
		return NULL;
	return g_steal_pointer(&probe);
}

void probe_close(Probe *probe)
{
	for (unsigned int i = 0; i < probe->windows->len; i++) {
		const struct window *window = &g_array_index(probe->windows, struct window, i);

		munmap((void *)window->at, window->bytes);
	}
	g_array_unref(probe->windows);
	extent_list_free(&probe->frames);
	g_free(probe);
}
