// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/swap.h>
#include <unistd.h>

#include "device.h"
#include "swap.h"

#define SWAPPINESS "/proc/sys/vm/swappiness"
#define SAVED_SWAPPINESS STATE_DIR "/swappiness"
#define MAKE_ROOM "free some memory or add other swap, then try again"

/* The first page of a swap area, as swapon(2) reads it. */
struct swap_header {
	char boot[1024];
	uint32_t version;
	uint32_t last_page;
	uint32_t bad_pages;
	uint8_t uuid[16];
	char label[16];
	char unused[3018];
	char magic[10];
};

_Static_assert(sizeof(struct swap_header) == 4096, "the header is one page");

struct swap_state swap_query(void)
{
	FILE *swaps = fopen(rooted("/proc/swaps"), "re");
	struct swap_state state = { 0 };
	char line[PATH_MAX], size[24], used[24], priority[24];

	if (!swaps)
		return state;
	while (!state.active && fgets(line, sizeof(line), swaps))
		if (sscanf(line, DEVICE_NODE "%*[ \t]%*s %23s %23s %23s", size, used, priority) ==
		    3)
			state = (struct swap_state){
				.active = true,
				.priority = strtol(priority, NULL, 10),
				.size_kib = strtoll(size, NULL, 10),
				.used_kib = strtoll(used, NULL, 10),
			};
	fclose(swaps);
	return state;
}

bool zswap_enabled(void)
{
	char value[4];

	file_read_line(rooted("/sys/module/zswap/parameters/enabled"), value, sizeof(value));
	return value[0] == 'Y';
}

static enum outcome write_header(void)
{
	struct swap_header header = { .version = 1, .label = "zebram", .magic = "SWAPSPACE2" };
	int fd = open(DEVICE_NODE, O_WRONLY | O_EXCL | O_SYNC | O_CLOEXEC);
	enum outcome outcome = OK;

	if (fd < 0)
		return refuse(DEVICE_NODE ": %s; it must exist (devtmpfs) and not be mounted",
			      strerror(errno));
	header.last_page = lseek(fd, 0, SEEK_END) / sizeof(header) - 1;
	if (pwrite(fd, &header, sizeof(header), 0) != sizeof(header))
		outcome = refuse(DEVICE_NODE ": cannot write the swap header: %s; see dmesg",
				 strerror(errno));
	close(fd);
	return outcome;
}

/*
 * Saves the old value before changing it, for a later disable. If a saved value exists, an earlier
 * enable has made the change, and saving again would replace the admin's value with ours.
 */
static enum outcome set_swappiness(unsigned int swappiness)
{
	char old[16];
	int err;

	if (file_exists(SAVED_SWAPPINESS))
		return OK;
	err = file_read_line(SWAPPINESS, old, sizeof(old));
	if (!err)
		err = file_write(SAVED_SWAPPINESS, "%s\n", old);
	if (!err)
		err = file_write(SWAPPINESS, "%u\n", swappiness);
	if (!err)
		return OK;
	unlink(SAVED_SWAPPINESS);
	return refuse("cannot set vm.swappiness: %s; /run and /proc/sys must be writable",
		      strerror(-err));
}

static enum outcome restore_swappiness(void)
{
	char old[16];

	if (file_read_line(SAVED_SWAPPINESS, old, sizeof(old)))
		return OK;
	if (*old && file_write(SWAPPINESS, "%s\n", old))
		return refuse("cannot restore the swappiness; run 'sysctl vm.swappiness=%s'", old);
	unlink(SAVED_SWAPPINESS);
	return OK;
}

enum outcome swap_start(unsigned int priority, unsigned int swappiness)
{
	if (!swap_query().active) {
		if (write_header())
			return REFUSED;
		if (swapon(DEVICE_NODE, SWAP_FLAG_PREFER | priority))
			return refuse("swapon " DEVICE_NODE ": %s; see dmesg", strerror(errno));
	}
	return set_swappiness(swappiness);
}

static int64_t meminfo_kib(const char *meminfo, const char *field)
{
	const char *line = strstr(meminfo, field);

	return line ? strtoll(line + strlen(field), NULL, 10) : 0;
}

/*
 * Estimates how much of what is swapped out would fit neither in RAM nor in other swap. Without
 * this check, swapoff would find out by filling RAM until the OOM killer ends it.
 */
static int64_t shortfall_kib(const struct swap_state *swap)
{
	char meminfo[4096] = "";
	int64_t other_swap;

	if (file_read_into("/proc/meminfo", meminfo, sizeof(meminfo) - 1) < 0)
		return 0;
	other_swap = meminfo_kib(meminfo, "SwapFree:") - (swap->size_kib - swap->used_kib);
	return swap->used_kib - meminfo_kib(meminfo, "SwapCached:") -
	       meminfo_kib(meminfo, "MemAvailable:") - other_swap;
}

enum outcome swap_stop(void)
{
	struct swap_state swap = swap_query();
	int64_t shortfall = swap.used_kib ? shortfall_kib(&swap) : 0;

	if (shortfall > 0)
		return refuse(DEVICE_NODE " stays in use: its pages need %" PRId64
					  " MiB more than is free; " MAKE_ROOM,
			      shortfall / 1024 + 1);
	if (swap.active && swapoff(DEVICE_NODE))
		return refuse(DEVICE_NODE " stays in use: swapoff: %s; " MAKE_ROOM,
			      strerror(errno));
	return restore_swappiness();
}
