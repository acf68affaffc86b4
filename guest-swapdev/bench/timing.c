// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Times requests on a machine that may be busy with other things. A pass writes
 * all pages and reads them back, in batches of a millisecond or so. Contenders
 * take turns batch by batch, and each batch counts with its best time.
 */
#include <err.h>
#include <sched.h>
#include <stdlib.h>

#include "timing.h"

#define BATCH_PAGES 256U /* for each thread */

struct workload {
	const struct page *pages[TIMED_PAGES];
	u32 count;
};

struct contender {
	struct timing *timing;
	const struct workload *workload;
	struct rig rig;
	struct page *buffers; /* that a batch is read into */
	u32 batches;
	u32 first_batch; /* differs, so that none finds pages in the CPU's cache after another */
	u64 best_ns[PHASES][TIMED_PAGES / BATCH_PAGES];
};

/* One thread's part of a batch. */
struct share {
	pthread_t thread;
	struct contender *contender;
	enum phase phase;
	unsigned int index;
	u32 first, end;
	atomic_uint *absent;
	u64 started, ended;
};

static void serve(struct share *share)
{
	struct contender *contender = share->contender;
	const struct page *const *pages = contender->workload->pages;
	struct page *buffers = contender->buffers + (size_t)share->index * BATCH_PAGES;

	share->started = plat_now_ns();
	for (u32 slot = share->first; slot < share->end; slot++) {
		if (share->phase == WRITING)
			rig_write(&contender->rig, slot, pages[slot]);
		else
			zstore_read(contender->rig.store, slot, &buffers[slot - share->first]);
	}
	share->ended = plat_now_ns();

	for (u32 slot = share->first; share->phase == READING && slot < share->end; slot++)
		if (memcmp(&buffers[slot - share->first], pages[slot], sizeof(*buffers)) != 0)
			errx(EXIT_NO, "profile %s: a page did not come back as it was written",
			     contender->timing->profile->name);
}

static void *serve_with_others(void *argument)
{
	struct share *share = argument;

	for (--*share->absent; *share->absent;)
		__builtin_ia32_pause();
	serve(share);
	return NULL;
}

/* On a CPU of its own from the start, or it might queue behind one that spins for it. */
static void start_thread(struct share *share)
{
	unsigned int skip = share->index;
	pthread_attr_t attributes;
	cpu_set_t allowed, own;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(EXIT_NO, "cannot list the CPUs");
	skip %= CPU_COUNT(&allowed);
	CPU_ZERO(&own);
	for (int cpu = 0; !CPU_COUNT(&own); cpu++)
		if (CPU_ISSET(cpu, &allowed) && !skip--)
			CPU_SET(cpu, &own);

	if (pthread_attr_init(&attributes) ||
	    pthread_attr_setaffinity_np(&attributes, sizeof(own), &own) ||
	    pthread_create(&share->thread, &attributes, serve_with_others, share))
		errx(EXIT_NO, "cannot start thread %u; ask for fewer", share->index + 1);
	pthread_attr_destroy(&attributes);
}

/* Returns the time from the first thread's start to the last one's end. */
static u64 run_batch(struct contender *contender, enum phase phase, u32 batch)
{
	unsigned int threads = contender->timing->threads;
	u32 count = contender->workload->count;
	u64 started = UINT64_MAX, ended = 0;
	struct share shares[MAX_THREADS];
	atomic_uint absent = threads;

	for (unsigned int i = 0; i < threads; i++) {
		u32 first = (batch * threads + i) * BATCH_PAGES;

		shares[i] = (struct share){
			.contender = contender,
			.phase = phase,
			.index = i,
			.first = first,
			.end = min(first + BATCH_PAGES, count),
			.absent = &absent,
		};
		if (threads == 1)
			serve(&shares[i]);
		else
			start_thread(&shares[i]);
	}
	for (unsigned int i = 0; i < threads; i++) {
		if (threads > 1)
			pthread_join(shares[i].thread, NULL);
		started = min(started, shares[i].started);
		ended = max(ended, shares[i].ended);
	}
	return ended - started;
}

/* Leaves the cache full of pages in spare slots, so that the first write evicts one too. */
static void prepare_writes(struct contender *contender)
{
	const struct workload *workload = contender->workload;
	u32 cache_pages = contender->rig.config.cache_pages;
	struct rig *rig = &contender->rig;
	u32 cached = 0;

	for (u32 slot = 0; slot < workload->count + cache_pages; slot++)
		zstore_discard(rig->store, slot);
	for (u32 i = 0; i < workload->count && cached < cache_pages; i++) {
		rig_write(rig, workload->count + cached, workload->pages[i]);
		cached = rig_stats(rig).cached_pages;
	}
}

/*
 * On a busy machine, a contender that always came late in a time slice would always be preempted.
 * So every other pass takes them @backwards.
 */
static void run_phase(struct contender *contenders, unsigned int count, enum phase phase,
		      bool backwards)
{
	for (unsigned int i = 0; i < count; i++) {
		if (phase == WRITING)
			prepare_writes(&contenders[i]);
		else
			rig_drain(&contenders[i].rig);
	}
	for (u32 turn = 0; turn < TIMED_PAGES / BATCH_PAGES; turn++) {
		for (unsigned int i = 0; i < count; i++) {
			struct contender *next = &contenders[backwards ? count - 1 - i : i];
			u32 batch = (next->first_batch + turn) % next->batches;
			u64 ns = turn < next->batches ? run_batch(next, phase, batch) : UINT64_MAX;

			next->best_ns[phase][batch] = min(next->best_ns[phase][batch], ns);
		}
	}
}

static void enter(struct contender *contender, struct timing *timing,
		  const struct workload *workload)
{
	/* As if safe RAM were the size of the workload. The baseline has no cache. */
	u32 cache_pages = zstore_default_cache_pages((u64)workload->count * ZSTORE_PAGE_SIZE) ?: 1;

	if (!strcmp(timing->profile->name, "bare"))
		cache_pages = 0;
	contender->timing = timing;
	contender->workload = workload;
	contender->batches = DIV_ROUND_UP(workload->count, timing->threads * BATCH_PAGES);
	contender->buffers = allocate(sizeof(struct page) * timing->threads * BATCH_PAGES);
	memset(contender->best_ns, 0xff, sizeof(contender->best_ns));
	/* Never so little guard memory that a short file would wait for the line limit. */
	rig_open(&contender->rig, timing->profile,
		 max(workload->count + cache_pages, TIMED_PAGES / 4), cache_pages, timing->threads);
}

static void retire(struct contender *contender)
{
	for (enum phase phase = 0; phase < PHASES; phase++) {
		u64 total = 0;

		for (u32 batch = 0; batch < contender->batches; batch++)
			total += contender->best_ns[phase][batch];
		contender->timing->ns[phase] = DIV_ROUND_UP(total, contender->workload->count);
	}
	rig_close(&contender->rig);
	free(contender->buffers);
}

void timings_measure(struct timing *timings, unsigned int count, const struct page *pages,
		     size_t page_count, unsigned int passes)
{
	struct contender *contenders = allocate(count * sizeof(*contenders));
	struct workload *workload = allocate(sizeof(*workload));
	unsigned short seed[3] = { 1 };

	workload->count = min(page_count, TIMED_PAGES);
	/* Shuffled: parts of a heap differ in cost, and one thread would wait for the other. */
	for (u32 i = 0; i < workload->count; i++) {
		u32 place = nrand48(seed) % (i + 1);

		workload->pages[i] = workload->pages[place];
		workload->pages[place] = &pages[i * page_count / workload->count];
	}

	for (unsigned int i = 0; i < count; i++) {
		enter(&contenders[i], &timings[i], workload);
		contenders[i].first_batch = contenders[i].batches * i / count;
	}
	for (unsigned int pass = 0; pass < passes; pass++) {
		run_phase(contenders, count, WRITING, pass % 2);
		run_phase(contenders, count, READING, pass % 2);
	}
	for (unsigned int i = 0; i < count; i++)
		retire(&contenders[i]);
	free(workload);
	free(contenders);
}
