// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <linux/vfio.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <uapi/zebram.h>

#include "cover/adopted.h"
#include "cover/blocks.h"
#include "cover/cover.h"
#include "cover/kvm-pages.h"

#define PAGE_BYTES 4096
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define REMEDY "remove its device, or start the VM with ZebRAM's --allow-uncovered"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Set once, under the lock, when @aux is complete. */
static atomic_bool active;
static atomic_bool has_earlier_block;

static struct {
	int folder; /* where the domain is mounted */
	int fd;
	struct stat file;
	bool allow_uncovered;
	/* Under the lock: */
	struct blocks blocks;
	unsigned int adopted_files; /* how many of ADOPTED_RAM_FILE are in use */
} aux;

bool cover_is_active(void)
{
	return active;
}

static void *refuse(int code, const char *cause, size_t bytes)
{
	fprintf(stderr, "zebram: a RAM block of %zu KiB %s; " REMEDY "\n", bytes >> 10, cause);
	errno = code;
	return MAP_FAILED;
}

/* We ask a directory, because a file with huge pages claims to be in hugetlbfs. */
static int open_if_zebramfs(const char *path)
{
	struct statfs fs;

	/* In a set-user-ID program, access() holds us to the rights of whoever started it. */
	if (statfs(path, &fs) || fs.f_type != ZEBRAM_FS_MAGIC || access(path, R_OK | X_OK))
		return -1;
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* The domain that the file @fd belongs to, or -1. */
static int open_domain_of(int fd)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fd < 0 || readlink(link, path, sizeof(path) - 1) < 0)
		return -1;
	return open_if_zebramfs(dirname(path));
}

static const char *in_home(const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s", getenv("HOME") ?: "", name);
	return path;
}

/* Waits while the hook acts on our process. Threads that start later inherit the result. */
static bool pass_gate(void)
{
	char path[PATH_MAX], answer = 0;
	int gate = TEMP_FAILURE_RETRY(open(in_home(ADOPTED_GATE, path), O_RDONLY | O_CLOEXEC));

	if (gate < 0)
		return errno == ENOENT;
	TEMP_FAILURE_RETRY(read(gate, &answer, 1));
	close(gate);
	return answer == ADOPTED_PASS;
}

/* Mapping the file makes us the domain's holder, and we remain that after unmapping it. */
static const char *become_holder(int fd)
{
	int flags = ioctl(fd, ZEBRAM_FILE_GET_COVER_FLAGS);
	void *page;

	if (flags < 0 || fstat(fd, &aux.file))
		return "its module is older than this library; reload zebram.ko";
	aux.allow_uncovered = flags & ZEBRAM_COVER_ALLOW_UNCOVERED;
	if (has_earlier_block && !aux.allow_uncovered)
		return "QEMU has other memory already; give the domain's arguments first";
	page = system_mmap((struct mapping_request){ NULL, PAGE_BYTES, PROT_NONE, MAP_SHARED, fd });
	if (page == MAP_FAILED)
		return "another QEMU is using it; give each its own domain";
	syscall(SYS_munmap, page, PAGE_BYTES);
	return NULL;
}

/* Looks for our domain, given the file that QEMU is about to map. No domain is no failure. */
static bool activate(int file)
{
	char path[PATH_MAX];
	const char *problem = NULL;

	aux.folder = open_domain_of(file);
	if (aux.folder < 0) {
		aux.folder = open_if_zebramfs(in_home(ADOPTED_FOLDER, path));
		if (aux.folder < 0)
			return true;
		if (!pass_gate())
			problem = "the hook has withheld its consent; see the system's log";
	}
	aux.fd = openat(aux.folder, ZEBRAM_AUX_FILE, O_RDWR | O_CLOEXEC);
	if (!problem)
		problem = become_holder(aux.fd);
	if (problem) {
		fprintf(stderr, "zebram: cannot use the domain: %s\n", problem);
		close(aux.fd);
		close(aux.folder);
		errno = EPERM;
		return false;
	}
	aux.blocks.file_bytes = aux.file.st_size;
	active = true;
	return true;
}

static size_t whole_pages(size_t bytes)
{
	return (bytes + PAGE_BYTES - 1) & -(size_t)PAGE_BYTES;
}

static void *map_aux(void *start, size_t bytes, int protection, off_t offset)
{
	int flags = MAP_SHARED;

	if (start)
		flags |= MAP_FIXED;
	return system_mmap(
		(struct mapping_request){ start, bytes, protection, flags, aux.fd, offset });
}

static void *place_anonymous(struct mapping_request request)
{
	struct block block = { request.start, whole_pages(request.bytes), 0 };

	block.offset = blocks_find_room(&aux.blocks, block.bytes);
	if (block.offset < 0 && aux.allow_uncovered)
		return system_mmap(request);
	if (block.offset < 0)
		return refuse(ENOMEM, "does not fit in the VM's " ZEBRAM_AUX_FILE, block.bytes);
	/* Devices count on zeros, and an unplugged one may have left its data here. */
	if (fallocate(aux.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, block.offset,
		      (off_t)block.bytes))
		return MAP_FAILED;
	if (map_aux(block.start, block.bytes, request.protection, block.offset) == MAP_FAILED)
		return MAP_FAILED;
	blocks_add(&aux.blocks, block);
	return block.start;
}

/* A QEMU with the "ram" patches chooses its own part of the file. */
static void *map_chosen_part(struct mapping_request request)
{
	struct block block = { request.start, whole_pages(request.bytes), request.offset };

	if (!blocks_add(&aux.blocks, block))
		return refuse(ENOMEM, "does not fit in the VM's " ZEBRAM_AUX_FILE, block.bytes);
	return system_mmap(request);
}

/* The BARs of an assigned device are the device's memory, and not the host's DRAM. */
static bool is_assigned_device(int fd)
{
	struct vfio_device_info info = { .argsz = sizeof(info) };

	return !ioctl(fd, VFIO_DEVICE_GET_INFO, &info);
}

static void *map_file(struct mapping_request request)
{
	struct stat file;

	if (fstat(request.fd, &file))
		return MAP_FAILED;
	if (file.st_dev == aux.file.st_dev && file.st_ino == aux.file.st_ino)
		return map_chosen_part(request);
	if (file.st_dev == aux.file.st_dev || aux.allow_uncovered || is_assigned_device(request.fd))
		return system_mmap(request);
	return refuse(EPERM, "would come from a file outside the VM's rows", request.bytes);
}

/*
 * An adopted VM's memory backends are its first blocks, and each gets the next of its files.
 * A backend with a descriptor may pass that to a vhost-user process, so it becomes ours too.
 */
static void *replace_backend(struct mapping_request request, int file)
{
	if (lseek(file, 0, SEEK_END) != (off_t)request.bytes || request.offset)
		return refuse(EINVAL, "is not the RAM that the VM's XML describes", request.bytes);
	if (request.fd >= 0 && dup3(file, request.fd, O_CLOEXEC) < 0)
		return MAP_FAILED;
	request.flags = MAP_SHARED | MAP_FIXED;
	request.fd = file;
	return system_mmap(request);
}

static void *place(struct mapping_request request)
{
	char name[32];
	void *result;
	int file;

	snprintf(name, sizeof(name), ADOPTED_RAM_FILE, aux.adopted_files);
	file = openat(aux.folder, name, O_RDWR | O_CLOEXEC);
	if (file < 0 && errno != ENOENT)
		return MAP_FAILED;
	if (file < 0 && (request.flags & MAP_ANONYMOUS))
		return place_anonymous(request);
	if (file < 0)
		return map_file(request);
	aux.adopted_files++;
	result = replace_backend(request, file);
	close(file);
	return result;
}

bool cover_discard_page(void *start, size_t bytes)
{
	/* This fails for private memory, such as the addresses that are reserved for a new block. */
	return active && bytes == PAGE_BYTES && !syscall(SYS_madvise, start, bytes, MADV_REMOVE);
}

void *cover_map_block(struct mapping_request request)
{
	void *result = MAP_FAILED;

	if (cover_discard_page(request.start, request.bytes))
		return request.start;
	pthread_mutex_lock(&lock);
	if (active || activate(request.fd))
		result = active ? place(request) : system_mmap(request);
	pthread_mutex_unlock(&lock);
	return result;
}

/* Whether @path is what the hook prepares for a VM with some key: @before, the key, @after. */
static bool has_key_between(const char *path, const char *before, const char *after)
{
	if (strncmp(path, before, strlen(before)) != 0)
		return false;
	path += strlen(before);
	return !strcmp(path + strspn(path, "0123456789abcdef"), after);
}

const char *cover_own_file(const char *path, int *folder)
{
	const char *name = NULL;
	struct stat file;

	if (has_key_between(path, "/dev/shm/zebram-", ""))
		name = "guard";
	if (has_key_between(path, "/run/zebram/vm/", "/manifest-needs-the-zebram-libvirt-hook"))
		name = ZEBRAM_MANIFEST_FILE;
	if (!name || (!stat(path, &file) && file.st_dev == aux.file.st_dev))
		return path;
	*folder = aux.folder;
	return name;
}

/* Under the lock throughout, or another thread could be given a part that is still mapped. */
int cover_unmap(void *start, size_t bytes)
{
	long result;

	pthread_mutex_lock(&lock);
	result = syscall(SYS_munmap, start, bytes);
	if (!result)
		blocks_remove(&aux.blocks, start, whole_pages(bytes));
	pthread_mutex_unlock(&lock);
	return (int)result;
}

/* Replaces memory that exists already with a copy in the file. Nothing may be writing to it. */
static bool move_to_aux(void *start, size_t bytes)
{
	struct block block = { start, bytes, blocks_find_room(&aux.blocks, bytes) };
	void *copy;

	if (block.offset < 0)
		return false;
	copy = map_aux(NULL, bytes, READ_WRITE, block.offset);
	if (copy == MAP_FAILED)
		return false;
	memcpy(copy, start, bytes);
	syscall(SYS_munmap, copy, bytes);
	if (map_aux(start, bytes, READ_WRITE, block.offset) == MAP_FAILED)
		return false;
	return blocks_add(&aux.blocks, block);
}

/* QEMU has no way to fail where we call this. The guest has not run yet, so we end it. */
static void move_or_exit(void *start, size_t bytes)
{
	if (move_to_aux(start, bytes) || aux.allow_uncovered)
		return;
	refuse(ENOMEM, "does not fit in the VM's " ZEBRAM_AUX_FILE, bytes);
	_exit(EXIT_FAILURE);
}

struct area {
	uintptr_t start, end;
	bool heap; /* private, and without a file */
	bool kvms;
};

/* Calls @visit for each mapping. A process that cannot see its mappings cannot be covered. */
static void each_area(void (*visit)(const struct area *area, void *data), void *data)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL;
	size_t room = 0;

	if (!maps) {
		perror("zebram: QEMU must be allowed to read /proc/self/maps");
		_exit(EXIT_FAILURE);
	}
	while (getline(&line, &room, maps) > 0) {
		struct area area;
		uintmax_t inode;
		char sharing;
		int path;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %*3c%c %*x %*s %ju %n", &area.start,
			   &area.end, &sharing, &inode, &path) != 4)
			continue;
		area.heap = sharing == 'p' && !inode;
		area.kvms = is_kvms_page(line + path, area.end - area.start);
		visit(&area, data);
	}
	free(line);
	fclose(maps);
}

static void move_if_on_heap(const struct area *area, void *page)
{
	if (area->heap && area->start <= (uintptr_t)page && (uintptr_t)page < area->end)
		move_or_exit(page, PAGE_BYTES);
}

void cover_note_block(void *start, size_t bytes)
{
	if (!active) {
		has_earlier_block = true;
		return;
	}
	/* QEMU takes one such block from its heap: the page of a TPM's physical presence data. */
	if (bytes != PAGE_BYTES || (uintptr_t)start % PAGE_BYTES)
		return;
	pthread_mutex_lock(&lock);
	each_area(move_if_on_heap, start);
	pthread_mutex_unlock(&lock);
}

static void move_if_kvms(const struct area *area, void *unused)
{
	if (area->kvms)
		move_or_exit((void *)area->start, area->end - area->start);
}

void cover_kvm_pages(void)
{
	pthread_mutex_lock(&lock);
	each_area(move_if_kvms, NULL);
	pthread_mutex_unlock(&lock);
}
