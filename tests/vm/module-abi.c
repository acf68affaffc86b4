// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Calls zebram.ko with good and bad arguments. Each bad call differs in one
 * field from a good one. Needs the module loaded and its pool empty.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <uapi/zebram.h>
#include <unistd.h>

#define PAGE 4096ULL
#define BLOCK ZEBRAM_MIN_BLOCK
#define MOUNT "/run/module-abi"

static int device, checks, failures;
static uint64_t pool;

static void record(long result, int wanted, const char *text, int line)
{
	int got = result == -1 ? errno : 0;

	checks++;
	if (got == wanted)
		return;
	failures++;
	warnx("line %d: %s: %s, not %s", line, text, strerror(got), strerror(wanted));
}

#define EXPECT(error, call) record((long)(call), error, #call, __LINE__)
#define ENSURE(condition) record((errno = EDOM, (condition) ? 0 : -1), 0, #condition, __LINE__)

static struct zebram_claim claim;
static struct zebram_domain domain;
static struct zebram_region regions[3];
static struct zebram_extent extents[4];

static void reset(void)
{
	claim = (struct zebram_claim){ 0, 1ULL << 52, BLOCK, BLOCK, .node = ZEBRAM_ANY_NODE };
	domain = (struct zebram_domain){ .regions = (uintptr_t)regions,
					 .extents = (uintptr_t)extents,
					 .nr_regions = 3,
					 .nr_extents = 4,
					 .name = "good",
					 .label = "any text" };
	regions[0] = (struct zebram_region){ "ram", 4 * PAGE, ZEBRAM_KIND_SAFE, 2, 0, 0 };
	regions[1] = (struct zebram_region){ "guard", 8 * PAGE, ZEBRAM_KIND_GUARD, 1, 0, 0 };
	regions[2] = (struct zebram_region){ "spare", 0, ZEBRAM_KIND_SAFE, 1, 0, 0 };
	for (unsigned int i = 0; i < 4; i++)
		extents[i] = (struct zebram_extent){ pool + 4 * i * PAGE, 2 * PAGE };
}

#define CLAIM(error, change)                                                                       \
	EXPECT(error, (reset(), change, ioctl(device, ZEBRAM_POOL_CLAIM, &claim)))
#define CREATE(error, change)                                                                      \
	EXPECT(error, (reset(), change, ioctl(device, ZEBRAM_DOMAIN_CREATE, &domain)))

static int destroy(const char *text)
{
	struct zebram_name name = { 0 };

	memcpy(name.name, text, strnlen(text, sizeof(name.name)));
	return ioctl(device, ZEBRAM_DOMAIN_DESTROY, &name);
}

static void test_calls(void)
{
	static const unsigned long calls[] = { ZEBRAM_POOL_CLAIM,     ZEBRAM_POOL_LIST,
					       ZEBRAM_DOMAIN_CREATE,  ZEBRAM_DOMAIN_GET,
					       ZEBRAM_DOMAIN_DESTROY, ZEBRAM_COVER_SET,
					       ZEBRAM_COVER_GET,      ZEBRAM_POOL_SHRINK,
					       ZEBRAM_POOL_SCAN };

	ENSURE(ioctl(device, ZEBRAM_GET_ABI) == ZEBRAM_ABI);
	EXPECT(ENOTTY, ioctl(device, _IO(ZEBRAM_IOCTL, 99)));
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		EXPECT(EFAULT, ioctl(device, calls[i], NULL));
}

static void test_pool(void)
{
	struct zebram_pool_extent extent = { 0 };
	struct zebram_pool_list list = { 0 };

	CLAIM(EINVAL, claim.start = 1);
	CLAIM(EINVAL, claim.start = claim.end);
	CLAIM(EINVAL, claim.bytes++);
	CLAIM(EINVAL, claim.block = 0);
	CLAIM(EINVAL, claim.block = PAGE);
	CLAIM(EINVAL, claim.block = 3 * BLOCK);
	CLAIM(EINVAL, claim.block = 2 * ZEBRAM_MAX_BLOCK);
	CLAIM(EINVAL, claim.node = -2);
	CLAIM(EINVAL, claim.node = 63);
	CLAIM(EINVAL, claim.node = INT32_MAX);
	CLAIM(EINVAL, claim.reserved = 1);
	CLAIM(0, claim.start = 1ULL << 40);
	ENSURE(!claim.claimed);
	CLAIM(0, claim.end = 16 << 20);
	ENSURE(!claim.claimed);
	CLAIM(0, claim.node = 0);
	ENSURE(claim.claimed == BLOCK);

	EXPECT(ENOSPC, ioctl(device, ZEBRAM_POOL_LIST, &list));
	EXPECT(EFAULT, ioctl(device, ZEBRAM_POOL_LIST, &list));
	list.extents = (uintptr_t)&extent;
	EXPECT(0, ioctl(device, ZEBRAM_POOL_LIST, &list));
	ENSURE(list.nr_extents == 1 && extent.bytes == BLOCK);
	list.reserved = 1;
	EXPECT(EINVAL, ioctl(device, ZEBRAM_POOL_LIST, &list));
	pool = extent.start;
}

static struct zebram_flip flips[PAGE / 8];
static struct zebram_scan scan;

static void reset_scan(void)
{
	scan = (struct zebram_scan){ pool - PAGE, BLOCK + 2 * PAGE, .flips = (uintptr_t)flips,
				     .nr_flips = PAGE / 8 };
}

#define SCAN(error, change)                                                                        \
	EXPECT(error, (reset_scan(), change, ioctl(device, ZEBRAM_POOL_SCAN, &scan)))

static void test_scan(void)
{
	SCAN(EINVAL, scan.start++);
	SCAN(EINVAL, scan.start = -PAGE);
	SCAN(EINVAL, scan.bytes = 0);
	SCAN(EINVAL, scan.bytes = ZEBRAM_MAX_SCAN_BYTES + PAGE);
	SCAN(EINVAL, scan.nr_flips--);
	SCAN(EINVAL, scan.reserved = 1);
	SCAN(0, scan.start = 1ULL << 60);
	ENSURE(!scan.checked && !scan.bytes);
	SCAN(0, (void)0);
	ENSURE(scan.checked == BLOCK && !scan.nr_flips && scan.start == pool + BLOCK + PAGE);

	/* The eight frames that this domain owns are no tripwires, unless they are idle guards. */
	CREATE(0, (void)0);
	SCAN(0, (void)0);
	ENSURE(scan.checked == BLOCK - 8 * PAGE && !scan.nr_flips);
	EXPECT(0, destroy("good"));
	CREATE(0, regions[1].file_bytes = 0);
	SCAN(0, (void)0);
	ENSURE(scan.checked == BLOCK - 6 * PAGE && !scan.nr_flips);
	EXPECT(0, destroy("good"));
	SCAN(0, (void)0);
	ENSURE(scan.checked == BLOCK && !scan.nr_flips);
}

static void test_bad_domains(void)
{
	CREATE(EINVAL, domain.id = 1);
	CREATE(EINVAL, domain.flags = ZEBRAM_DOMAIN_DYING);
	CREATE(EINVAL, domain.name[0] = 0);
	CREATE(EINVAL, domain.name[1] = ',');
	CREATE(EINVAL, domain.name[1] = '\xe9');
	CREATE(EINVAL, memset(domain.name, 'a', sizeof(domain.name)));
	CREATE(EINVAL, memset(domain.label, 'a', sizeof(domain.label)));
	CREATE(EINVAL, domain.nr_regions = 0);
	CREATE(EINVAL, domain.nr_extents = 3);
	CREATE(E2BIG, domain.nr_regions = ZEBRAM_MAX_REGIONS + 1);
	CREATE(E2BIG, domain.nr_extents = UINT32_MAX);
	CREATE(EFAULT, domain.regions = 0);
	CREATE(EFAULT, domain.extents = UINT64_MAX);

	CREATE(EINVAL, memcpy(regions[0].name, "..", 3));
	CREATE(EINVAL, regions[0].name[1] = '/');
	CREATE(EINVAL, memcpy(regions[1].name, "ram", 4));
	CREATE(EINVAL, regions[0].kind = 2);
	CREATE(EINVAL, regions[0].flags = 1U << 4);
	CREATE(EINVAL, regions[0].flags = ZEBRAM_REGION_TABLES); /* has a file */
	CREATE(EINVAL, regions[2].flags = ZEBRAM_REGION_AUX);	 /* has none */
	CREATE(EINVAL, memcpy(regions[0].name, "manifest", 9));
	CREATE(EINVAL, regions[0].reserved = 1);
	CREATE(EINVAL, regions[0].flags = ZEBRAM_REGION_HUGE); /* not whole huge pages */
	CREATE(EINVAL, regions[2].flags = ZEBRAM_REGION_HUGE); /* no file */
	CREATE(EINVAL, regions[0].file_bytes++);
	CREATE(EINVAL, regions[0].file_bytes -= PAGE);
	CREATE(EINVAL, regions[0].file_bytes = ZEBRAM_MAX_FILE_BYTES + PAGE);
	CREATE(EINVAL, regions[0].nr_extents = 0);
	CREATE(EINVAL, regions[0].nr_extents = 1);
	CREATE(EINVAL, regions[1].nr_extents = UINT32_MAX);
	CREATE(EINVAL, regions[2].kind = ZEBRAM_KIND_GUARD); /* padding, but no spare frame */

	CREATE(EINVAL, extents[3].start++);
	CREATE(EINVAL, extents[3].bytes = 0);
	CREATE(EINVAL, extents[3].start = -PAGE);
	CREATE(ERANGE, extents[3].start = 0);
	CREATE(ERANGE, extents[3].start = pool - PAGE);
	CREATE(ERANGE, extents[3].start = pool + BLOCK - PAGE);
	CREATE(ERANGE, extents[3].start = 1ULL << 60);
	CREATE(EBUSY, extents[3].start = pool + PAGE);
}

static void move_away(void)
{
	for (unsigned int i = 0; i < 4; i++)
		extents[i].start += BLOCK / 2;
}

/* That this succeeds also shows that none of the failures left a frame owned. */
static int shrink(uint64_t start, uint64_t bytes)
{
	return ioctl(device, ZEBRAM_POOL_SHRINK, &(struct zebram_extent){ start, bytes });
}

static void test_good_domain(void)
{
	struct zebram_domain got = { 0 };

	CREATE(0, (void)0);
	CREATE(EEXIST, move_away());
	CREATE(EBUSY, (domain.name[0] = 'w', move_away(), extents[3].start = pool + PAGE));
	CREATE(0, (domain.name[0] = 'w', move_away()));
	EXPECT(0, destroy("wood"));
	EXPECT(ENOENT, destroy("wood"));
	EXPECT(EINVAL, destroy("../good"));
	EXPECT(EBUSY, ioctl(device, ZEBRAM_POOL_RELEASE));
	EXPECT(EINVAL, shrink(pool, 0));
	EXPECT(EINVAL, shrink(pool + 1, PAGE));
	EXPECT(EINVAL, shrink(pool, -PAGE));
	EXPECT(ERANGE, shrink(pool + BLOCK - PAGE, 2 * PAGE));
	EXPECT(EBUSY, shrink(pool + 13 * PAGE, 2 * PAGE));
	EXPECT(0, shrink(pool + 14 * PAGE, PAGE));
	EXPECT(ERANGE, shrink(pool + 14 * PAGE, PAGE));

	EXPECT(ENOSPC, ioctl(device, ZEBRAM_DOMAIN_GET, &got));
	EXPECT(EFAULT, ioctl(device, ZEBRAM_DOMAIN_GET, &got));
	got.regions = (uintptr_t)regions;
	got.extents = (uintptr_t)extents;
	EXPECT(0, ioctl(device, ZEBRAM_DOMAIN_GET, &got));
	ENSURE(!strcmp(got.label, "any text") && extents[3].start == pool + 12 * PAGE);
	got.id++;
	EXPECT(ENOENT, ioctl(device, ZEBRAM_DOMAIN_GET, &got));
}

static int mount_with(const char *options)
{
	return mount("none", MOUNT, ZEBRAM_FS_NAME, 0, options);
}

static void set_admin(int on)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct data[2];

	EXPECT(0, syscall(SYS_capget, &header, data));
	data[0].effective = on ? data[0].permitted : data[0].permitted & ~(1U << CAP_SYS_ADMIN);
	EXPECT(0, syscall(SYS_capset, &header, data));
}

static void test_privilege(void)
{
	set_admin(0);
	EXPECT(EPERM, open(ZEBRAM_DEVICE, O_RDWR));
	EXPECT(EPERM, ioctl(device, ZEBRAM_GET_ABI));
	EXPECT(EPERM, destroy("good"));
	EXPECT(EPERM, mount_with("domain=good"));
	set_admin(1);
}

static void test_mappings(int file)
{
	const int access = PROT_READ | PROT_WRITE;
	char *memory = mmap(NULL, 4 * PAGE, access, MAP_SHARED, file, 0);

	if (memory == MAP_FAILED)
		err(1, "a good mapping");
	EXPECT(EINVAL, mmap(NULL, 4 * PAGE, access, MAP_PRIVATE, file, 0));
	EXPECT(EINVAL, mmap(NULL, 4 * PAGE, PROT_READ, MAP_PRIVATE, file, 0));
	EXPECT(ENXIO, mmap(NULL, 5 * PAGE, access, MAP_SHARED, file, 0));
	EXPECT(ENXIO, mmap(NULL, 4 * PAGE, access, MAP_SHARED, file, PAGE));
	EXPECT(ENXIO, mmap(NULL, PAGE, access, MAP_SHARED, file, 1L << 50));
	EXPECT(EFAULT, mremap(memory, 4 * PAGE, 5 * PAGE, MREMAP_MAYMOVE));

	memset(memory, 1, 4 * PAGE);
	EXPECT(0, fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, PAGE + 1, PAGE));
	ENSURE(memory[PAGE] && !memory[PAGE + 1] && !memory[2 * PAGE] && memory[2 * PAGE + 1]);
	EXPECT(0, fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 3 * PAGE, 1L << 40));
	ENSURE(memory[3 * PAGE - 1] && !memory[4 * PAGE - 1]);
	EXPECT(0, madvise(memory, 4 * PAGE, MADV_DONTNEED));
	EXPECT(0, unlink(MOUNT "/ram"));
	ENSURE(memory[0]);
	EXPECT(0, msync(memory, 4 * PAGE, MS_SYNC));
	EXPECT(0, munmap(memory, 4 * PAGE));
}

static void test_files(void)
{
	int file;

	EXPECT(EINVAL, mount_with(""));
	EXPECT(EINVAL, mount_with("domain=good,size=1"));
	EXPECT(EINVAL, mount_with("domain=good,uid=4294967295"));
	EXPECT(ENOENT, mount_with("domain=none"));
	EXPECT(0, mount_with("domain=good"));
	EXPECT(ENOENT, open(MOUNT "/spare", O_RDWR));
	EXPECT(EACCES, open(MOUNT "/new", O_RDWR | O_CREAT, 0600));
	EXPECT(EOPNOTSUPP, open(MOUNT, O_RDWR | O_TMPFILE, 0600));
	EXPECT(EPERM, mkdir(MOUNT "/new", 0700));
	EXPECT(EPERM, symlink("/dev/zero", MOUNT "/new"));
	EXPECT(EPERM, rename(MOUNT "/guard", MOUNT "/ram"));

	EXPECT(0, file = open(MOUNT "/ram", O_RDWR));
	ENSURE(lseek(file, 0, SEEK_END) == 4 * PAGE);
	EXPECT(0, ftruncate(file, 4 * PAGE));
	EXPECT(EPERM, ftruncate(file, 5 * PAGE));
	EXPECT(EPERM, ftruncate(file, 0));
	EXPECT(ENOSPC, fallocate(file, 0, 0, 5 * PAGE));
	EXPECT(0, fchown(file, 1, 1));
	test_mappings(file);
	close(file);

	/* A mount, which may linger in another namespace, neither keeps nor reaches the frames. */
	EXPECT(0, destroy("good"));
	EXPECT(ENODEV, open(MOUNT "/guard", O_RDWR));
	EXPECT(0, ioctl(device, ZEBRAM_POOL_RELEASE));
	EXPECT(0, umount(MOUNT));
}

static int is_mapped(const char *page)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry = 0;

	EXPECT(0, pread(pagemap, &entry, sizeof(entry), (uintptr_t)page / PAGE * sizeof(entry)));
	close(pagemap);
	return entry >> 63;
}

/* A file of the pool's one block, rotated by @first bytes, is mapped whole only if that is 0. */
static void test_huge_file(uint64_t first)
{
	struct zebram_region region = { "ram", BLOCK, .nr_extents = 1 + !!first,
					.flags = ZEBRAM_REGION_HUGE };
	char *memory;
	int file;

	CREATE(0, (domain.regions = (uintptr_t)&region, domain.nr_regions = 1,
		   domain.nr_extents = region.nr_extents,
		   extents[0] = (struct zebram_extent){ pool + first, BLOCK - first },
		   extents[1] = (struct zebram_extent){ pool, first }));
	EXPECT(0, mount_with("domain=good"));
	EXPECT(0, file = open(MOUNT "/ram", O_RDWR));
	memory = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (memory == MAP_FAILED)
		err(1, "a huge mapping");
	memory[0] = 1;
	ENSURE(is_mapped(memory + BLOCK - PAGE) == !first);
	/* Each of these takes a huge mapping apart. */
	EXPECT(0, mprotect(memory + PAGE, PAGE, PROT_READ));
	EXPECT(0, madvise(memory, PAGE, MADV_DONTNEED));
	ENSURE(memory[0] == 1 && !memory[PAGE]);
	EXPECT(0, munmap(memory, BLOCK));
	close(file);
	EXPECT(0, umount(MOUNT));
	EXPECT(0, destroy("good"));
}

static uint64_t newest_id(void)
{
	struct zebram_domain info = { 0 };
	uint64_t id = 0;

	for (; ioctl(device, ZEBRAM_DOMAIN_GET, &info) && errno == ENOSPC;
	     info = (struct zebram_domain){ .id = id + 1 })
		id = info.id;
	return id;
}

static struct zebram_cover cover, good_cover;

#define COVER(error, change)                                                                       \
	EXPECT(error, (cover = good_cover, change, ioctl(device, ZEBRAM_COVER_SET, &cover)))

static void *map_page(int file)
{
	return mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0);
}

/* A child is another process, as a vhost-user backend is. */
static int in_child(int file)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(map_page(file) == MAP_FAILED ? errno : 0);
	waitpid(child, &status, 0);
	errno = WEXITSTATUS(status);
	return errno ? -1 : 0;
}

static void test_holder(void)
{
	int ram = open(MOUNT "/ram", O_RDWR), aux = open(MOUNT "/guard", O_RDWR);
	int manifest = open(MOUNT "/" ZEBRAM_MANIFEST_FILE, O_RDONLY);
	char text[8] = "";

	EXPECT(ELIBACC, map_page(ram));
	EXPECT(ELIBACC, read(manifest, text, sizeof(text)));
	EXPECT(0, munmap(map_page(aux), PAGE));
	EXPECT(EBUSY, in_child(aux));
	EXPECT(ELIBACC, in_child(ram));
	EXPECT(0, munmap(map_page(ram), PAGE));
	EXPECT(0, in_child(ram));
	ENSURE(read(manifest, text, sizeof(text)) == 4 && !strcmp(text, "text"));
	ENSURE(ioctl(aux, ZEBRAM_FILE_GET_COVER_FLAGS) == ZEBRAM_COVER_ALLOW_UNCOVERED);
	EXPECT(0, ioctl(device, ZEBRAM_COVER_GET, &cover));
	ENSURE(cover.holder == getpid() && cover.quota_pages == 4 && !cover.table_pages);
	close(ram);
	close(aux);
	close(manifest);
}

static void test_cover(void)
{
	good_cover = (struct zebram_cover){ .quota_pages = 4,
					    .flags = ZEBRAM_COVER_ALLOW_UNCOVERED,
					    .manifest = "text" };
	CREATE(0, (domain.name[0] = 'w', move_away(), domain.nr_regions = 1, domain.nr_extents = 2,
		   regions[0].file_bytes = 0, regions[0].flags = ZEBRAM_REGION_TABLES));
	good_cover.store = newest_id();
	CREATE(0, (regions[0].flags = ZEBRAM_REGION_GUEST, regions[1].flags = ZEBRAM_REGION_AUX));
	good_cover.id = newest_id();

	COVER(ENOENT, cover.id++);
	COVER(EEXIST, cover.id = cover.store);
	COVER(ESTALE, cover.store = cover.id + 1);
	COVER(EINVAL, cover.store = cover.id);
	COVER(EINVAL, cover.quota_pages = 0);
	COVER(ENOSPC, cover.quota_pages++);
	COVER(EINVAL, cover.flags = 2);
	COVER(EINVAL, cover.holder = 1);
	COVER(EINVAL, memset(cover.manifest, 'a', sizeof(cover.manifest)));
	COVER(0, (void)0);
	COVER(EEXIST, (void)0);

	EXPECT(0, mount_with("domain=good"));
	test_holder();
	EXPECT(0, umount(MOUNT));
	/* The store goes with its last user. */
	EXPECT(0, destroy("good"));
	ENSURE(!newest_id());
}

int main(void)
{
	device = open(ZEBRAM_DEVICE, O_RDWR);
	if (device < 0 || mkdir(MOUNT, 0700))
		err(1, "setting up");
	test_calls();
	test_pool();
	test_scan();
	test_bad_domains();
	test_huge_file(0);
	test_huge_file(PAGE);
	test_cover();
	test_good_domain();
	test_privilege();
	test_files();
	rmdir(MOUNT);
	printf("%d of %d checks passed\n", checks - failures, checks);
	return failures != 0;
}
