// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Prints its process id. Then, for each number on standard input, takes that many
 * more pages and prints how many it has. For 0 it prints the frame numbers of all
 * of them on one line: late, because the kernel may have moved some since.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_WORDS 512
#define MAX_PAGES (1UL << 18)
#define PFN_MASK ((UINT64_C(1) << 55) - 1)
#define PRESENT (UINT64_C(1) << 63)

/* Each page starts with its number from 1, by which it can be recognised from outside. */
static size_t take(uint64_t *start, size_t taken, size_t more)
{
	for (size_t i = taken; i < taken + more; i++)
		start[i * PAGE_WORDS] = i + 1;
	return taken + more;
}

/* A page that compaction is moving has no frame. Reading from it waits until it has. */
static uint64_t frame_of(const volatile uint64_t *page, int pagemap)
{
	uint64_t entry;

	do {
		(void)*page;
		if (pread(pagemap, &entry, sizeof(entry), (uintptr_t)page / PAGE_WORDS) !=
		    sizeof(entry))
			err(1, "pagemap");
	} while (!(entry & PRESENT));
	return entry & PFN_MASK;
}

static void print_frames(const uint64_t *start, size_t pages, int pagemap)
{
	for (size_t i = 0; i < pages; i++)
		printf("%" PRIu64 " ", frame_of(start + i * PAGE_WORDS, pagemap));
	putchar('\n');
}

int main(void)
{
	size_t room = MAX_PAGES * PAGE_WORDS * sizeof(uint64_t), taken = 0;
	uint64_t *memory = mmap(NULL, room, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	char line[32];

	if (memory == MAP_FAILED || pagemap < 0 || madvise(memory, room, MADV_NOHUGEPAGE))
		err(1, "setting up");
	printf("%d\n", getpid());
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		size_t pages = strtoul(line, NULL, 10);

		if (pages > MAX_PAGES - taken)
			errx(1, "too many pages");
		taken = take(memory, taken, pages);
		if (pages)
			printf("%zu\n", taken);
		else
			print_frames(memory, taken, pagemap);
	}
	return 0;
}
