// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: build/release/tests/bench-frames
 *
 * Times the module's loops beside the C library's, on more memory than a cache holds. Each reads
 * or writes every byte once, in order, so this does not hammer.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <uapi/zebram.h>

/* An entry in the kernel's exception table costs no instruction. */
#define _ASM_EXTABLE_TYPE(from, to, type) "" /* NOLINT: the kernel has chosen this name */
#include <words.h>

#define FRAME_BYTES (WORDS_IN_FRAME * sizeof(__u64))
#define BYTES (1UL << 30)
#define FRAMES (BYTES / FRAME_BYTES)
#define ROUNDS 9

static __u64 (*frames)[WORDS_IN_FRAME];
static __u64 armed[WORDS_IN_FRAME] __attribute__((aligned(FRAME_BYTES)));

static void zero_with_memset(void)
{
	memset(frames, 0, BYTES);
}

static void fill(__u64 value)
{
	for (size_t i = 0; i < FRAMES; i += WORDS_FILL_FRAMES)
		words_fill(frames[i], value, WORDS_FILL_FRAMES * (size_t)WORDS_IN_FRAME);
}

static void zero(void)
{
	fill(0);
}

static void arm(void)
{
	fill(ZEBRAM_TRIPWIRE);
}

static void scan_with_memcmp(void)
{
	for (size_t i = 0; i < FRAMES; i++)
		if (memcmp(frames[i], armed, FRAME_BYTES) != 0)
			errx(1, "memcmp found a change in frame %zu", i);
}

static void scan(void)
{
	for (size_t i = 0; i < FRAMES; i++) {
		if (i + 1 < FRAMES)
			words_prefetch(frames[i + 1]);
		if (words_find_other(frames[i], 0, ZEBRAM_TRIPWIRE) != WORDS_IN_FRAME)
			errx(1, "the scan found a change in frame %zu", i);
	}
}

enum {
	MEMSET,
	ZERO,
	ARM,
	MEMCMP,
	SCAN,
	NR_LOOPS
};

static struct {
	const char *name;
	void (*run)(void);
	double best;
} loops[NR_LOOPS] = {
	[MEMSET] = { "memset", zero_with_memset },
	[ZERO] = { "zero", zero },
	[ARM] = { "arm", arm },
	[MEMCMP] = { "memcmp", scan_with_memcmp },
	[SCAN] = { "scan", scan },
};

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

int main(void)
{
	if (!__builtin_cpu_supports("avx"))
		errx(1, "this CPU has no AVX, so the module would use the kernel's memset64()");
	frames = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (frames == MAP_FAILED)
		err(1, "mmap");
	/* The kernel reaches frames through large pages too. */
	madvise(frames, BYTES, MADV_HUGEPAGE);
	words_fill(armed, ZEBRAM_TRIPWIRE, WORDS_IN_FRAME);

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < NR_LOOPS; i++) {
			double start = cpu_seconds(), taken;

			loops[i].run();
			taken = cpu_seconds() - start;
			if (!round || taken < loops[i].best)
				loops[i].best = taken;
		}
	}
	for (int i = 0; i < NR_LOOPS; i++)
		printf("%-7s %5.1f GiB/s\n", loops[i].name, (BYTES >> 30) / loops[i].best);
	printf("Zeroing runs at %.0f%% of memset's rate, and the scan takes %.2f times as long as memcmp.\n",
	       100 * loops[MEMSET].best / loops[ZERO].best, loops[SCAN].best / loops[MEMCMP].best);
	return 0;
}
