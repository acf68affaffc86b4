// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <openssl/crypto.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "mapping.h"
#include "report.h"
#include "trusted.h"

#define PAGE 4096
#define STACK_BYTES (256 << 10)
#define USED_MARK "zebram-swapd has used this file\n"

/*
 * Trusted memory holds, in order: a page with USED_MARK, a page that stops a stack overflow (it
 * stays readable, for audits), the stack, and the heap.
 */
#define STACK_START (2 * PAGE)
#define HEAP_START (STACK_START + STACK_BYTES)

/*
 * trusted_alloc() never takes memory back, but OpenSSL frees what it allocates. It therefore gets
 * blocks whose sizes are powers of two, with a free list for each size.
 */
struct block {
	struct block *next_free;
	size_t order;
	u8 data[];
};

static struct mapping memory;
static u64 used = HEAP_START;
static struct block *free_blocks[64];

void *trusted_alloc(size_t bytes)
{
	u8 *start = memory.start + used;

	bytes = DIV_ROUND_UP(bytes, 64) * 64;
	if (bytes > memory.bytes - used)
		die(EXIT_NO, "trusted memory has run out; please report this as a bug");
	used += bytes;
	return memset(start, 0, bytes);
}

static void *store_alloc(void *context, size_t bytes)
{
	return trusted_alloc(bytes);
}

static void store_free(void *context, void *start, size_t bytes)
{
	plat_wipe(start, bytes);
}

const struct zint_allocator trusted_allocator = { .alloc = store_alloc, .free = store_free };

static size_t capacity(size_t order)
{
	return ((size_t)1 << order) - sizeof(struct block);
}

static void *crypto_malloc(size_t bytes, const char *file, int line)
{
	struct block *block;
	size_t order = 6;

	if (bytes > memory.bytes)
		return NULL;
	while (capacity(order) < bytes)
		order++;
	block = free_blocks[order];
	if (!block)
		block = trusted_alloc((size_t)1 << order);
	free_blocks[order] = block->next_free;
	block->order = order;
	return block->data;
}

static void crypto_free(void *data, const char *file, int line)
{
	struct block *block;

	if (!data)
		return;
	block = (struct block *)data - 1;
	block->next_free = free_blocks[block->order];
	free_blocks[block->order] = block;
}

static void *crypto_realloc(void *data, size_t bytes, const char *file, int line)
{
	void *moved = crypto_malloc(bytes, file, line);

	if (moved && data) {
		memcpy(moved, data, min(bytes, capacity(((struct block *)data - 1)->order)));
		crypto_free(data, file, line);
	}
	return moved;
}

/*
 * A client that reconnected to a second server would read zeros where its pages were.
 * A domain's files are new at each start of its VM, so one use is all that they need.
 */
static void use_file(const char *path, u64 bytes)
{
	static const u8 unused[PAGE];

	memory = mapping_of_file(path);
	if (memory.bytes < bytes)
		die(EXIT_USAGE, "%s: is too small for this guard file; make it %" PRIu64 "M", path,
		    bytes >> 20);
	if (memcmp(memory.start, unused, sizeof(unused)) != 0)
		die(EXIT_NO,
		    "%s: has been used, and a server cannot carry on from another; restart the VM, or give a new file",
		    path);
	memcpy(memory.start, USED_MARK, strlen(USED_MARK));
}

void trusted_init(const char *path, u64 bytes)
{
	if (path)
		use_file(path, bytes);
	else
		memory = mapping_anonymous(bytes);
	if (!CRYPTO_set_mem_functions(crypto_malloc, crypto_realloc, crypto_free))
		die(EXIT_NO, "OpenSSL is in use too early to move its keys; unset LD_PRELOAD");
}

void trusted_call(void (*function)(void))
{
	ucontext_t caller, callee;

	if (mprotect(memory.start + STACK_START - PAGE, PAGE, PROT_READ) || getcontext(&callee))
		die(EXIT_NO, "cannot make a stack: %m; use a safe file without huge pages");
	callee.uc_stack = (stack_t){ .ss_sp = memory.start + STACK_START, .ss_size = STACK_BYTES };
	callee.uc_link = &caller;
	makecontext(&callee, function, 0);
	swapcontext(&caller, &callee);
}
