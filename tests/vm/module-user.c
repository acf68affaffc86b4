// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Uses a file as QEMU would: module-user FILE BYTES STEP...
 * It maps the start of FILE and closes it, then takes the steps in order.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/if_xdp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define PAGE 4096
#define PATTERN 0x5a
#define PAGEMAP_FRAME ((UINT64_C(1) << 55) - 1)

static char *memory;
static size_t bytes;

static long must(long result, const char *what)
{
	if (result == -1)
		err(1, "%s", what);
	return result;
}

static void fill(void)
{
	memset(memory, PATTERN, bytes);
}

/* Prints the physical address of each page, once it is touched. */
static void frames(void)
{
	int pagemap = must(open("/proc/self/pagemap", O_RDONLY), "pagemap");
	uint64_t entry;

	for (const char *page = memory; page < memory + bytes; page += PAGE) {
		must(pread(pagemap, &entry, sizeof(entry), (uintptr_t)page / PAGE * sizeof(entry)),
		     "pagemap");
		printf("%" PRIu64 "\n", (entry & PAGEMAP_FRAME) * PAGE);
	}
	close(pagemap);
}

static void touch(void)
{
	*memory = PATTERN;
}

/* Prints how many KiB are mapped with huge pages. */
static void huge(void)
{
	static const char key[] = "FilePmdMapped:";
	FILE *totals = fopen("/proc/self/smaps_rollup", "r");
	char line[256];

	if (!totals)
		err(1, "smaps_rollup");
	while (fgets(line, sizeof(line), totals))
		if (!strncmp(line, key, strlen(key)))
			printf("%lu\n", strtoul(line + strlen(key), NULL, 10));
	fclose(totals);
}

/*
 * The long-term pin for writing that a device's DMA takes. An unbound XDP socket
 * gives one on every kernel; on 6.1, io_uring turns down mappings of files.
 */
static void pin_range(size_t offset, size_t length)
{
	struct xdp_umem_reg page = {
		.addr = (uintptr_t)memory + offset,
		.len = length,
		.chunk_size = PAGE,
	};
	int holder = must(socket(AF_XDP, SOCK_RAW, 0), "socket");

	must(setsockopt(holder, SOL_XDP, XDP_UMEM_REG, &page, sizeof(page)), "pin");
}

static void pin(void)
{
	pin_range(bytes - PAGE, PAGE);
}

/* In pieces, because one socket takes no more than the machine has. */
static void pin_all(void)
{
	const size_t piece = 256 << 20;

	for (size_t offset = 0; offset < bytes; offset += piece)
		pin_range(offset, piece);
}

/* A plain reference, held by a pipe. */
static void lend(void)
{
	struct iovec page = { memory + bytes - PAGE, PAGE };
	int ends[2];

	must(pipe(ends), "pipe");
	must(vmsplice(ends[1], &page, 1, 0), "vmsplice");
}

static void read_direct(void)
{
	must(fcntl(STDIN_FILENO, F_SETFL, O_DIRECT), "O_DIRECT");
	if ((size_t)must(read(STDIN_FILENO, memory, bytes), "read") != bytes)
		errx(1, "short read");
}

static void print_error(int signal, siginfo_t *info, void *context)
{
	size_t page = ((char *)info->si_addr - memory) / PAGE;

	/* The signal interrupts only our own accesses and waits, never the C library's output. */
	dprintf(STDOUT_FILENO, "%s %zu\n", info->si_code == BUS_MCEERR_AO ? "optional" : "required",
		page);
	if (info->si_code != BUS_MCEERR_AO)
		_exit(info->si_code == BUS_MCEERR_AR ? 0 : 1);
}

/* Asks for early warnings of memory errors, and prints the kind and the page of each. */
static void listen_for_errors(void)
{
	struct sigaction action = { .sa_sigaction = print_error,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	must(sigaction(SIGBUS, &action, NULL), "sigaction");
	must(prctl(PR_MCE_KILL, PR_MCE_KILL_SET, PR_MCE_KILL_EARLY, 0, 0), "prctl");
}

/* Has the kernel act as if this process had consumed an error in the last page. */
static void consume_error(void)
{
	must(madvise(memory + bytes - PAGE, PAGE, MADV_HWPOISON), "MADV_HWPOISON");
}

static void discard(void)
{
	must(madvise(memory, bytes, MADV_REMOVE), "MADV_REMOVE");
}

/* Prints how many bytes still hold what "fill" wrote. */
static void count(void)
{
	size_t found = 0;

	for (size_t i = 0; i < bytes; i++)
		found += memory[i] == PATTERN;
	printf("%zu\n", found);
}

static void unmap(void)
{
	must(munmap(memory, bytes), "munmap");
}

static void wait_for_input(void)
{
	puts("waiting");
	fflush(stdout);
	getchar();
}

static const struct step {
	const char *name;
	void (*take)(void);
} steps[] = {
	{ "fill", fill },
	{ "touch", touch },
	{ "frames", frames },
	{ "huge", huge },
	{ "pin", pin },
	{ "pin-all", pin_all },
	{ "lend", lend },
	{ "direct", read_direct },
	{ "listen", listen_for_errors },
	{ "consume", consume_error },
	{ "discard", discard },
	{ "count", count },
	{ "unmap", unmap },
	{ "wait", wait_for_input },
	{ 0 },
};

/* Only the process that has mapped a domain's auxiliary file may map the guest's RAM. */
static void hold_domain(char *path)
{
	int folder = must(open(dirname(path), O_PATH), path);
	int aux = must(openat(folder, "aux.ram", O_RDWR), "aux.ram");

	must(munmap(mmap(NULL, PAGE, PROT_NONE, MAP_SHARED, aux, 0), PAGE), "aux.ram");
	close(aux);
}

int main(int argc, char **argv)
{
	int file;

	if (argc < 3)
		errx(2, "usage: module-user FILE BYTES STEP...");
	bytes = strtoull(argv[2], NULL, 0);
	file = must(open(argv[1], O_RDWR), argv[1]);
	if (strstr(argv[1], "pc.ram"))
		hold_domain(argv[1]);
	memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	close(file);
	for (int i = 3; i < argc; i++) {
		const struct step *step = steps;

		while (step->name && strcmp(step->name, argv[i]) != 0)
			step++;
		if (!step->name)
			errx(2, "no step '%s'", argv[i]);
		step->take();
	}
	return 0;
}
