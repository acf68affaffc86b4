// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "report.h"

#define LOG_INTERVAL_NS 1000000000

/* The protocol of sd_notify(3). Without systemd there is nobody to tell. */
static void notify(const char *message)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");
	size_t length = path ? strlen(path) : 0;
	int fd;

	if (!length || length > sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, length);
	if (*path == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return;
	sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + length);
	close(fd);
}

void report_ready(const char *path, u64 bytes)
{
	say("serving %" PRIu64 " bytes on %s", bytes, path);
	notify("READY=1");
}

/* Losses have their own limit, so that a flood of repairs cannot hide one. */
static struct tally {
	u64 pages, logged;
	u64 quiet_until;
} repaired, lost;

/* Whether a line may be written now. If so, it must cover all pages so far. */
static bool take_turn(struct tally *tally, bool regardless)
{
	u64 now = plat_now_ns();

	if (now < tally->quiet_until && !regardless)
		return false;
	tally->quiet_until = now + LOG_INTERVAL_NS;
	tally->logged = tally->pages;
	return true;
}

void report_flip(const struct zstore_flip *flip)
{
	struct tally *tally = flip->lost ? &lost : &repaired;

	tally->pages++;
	if (take_turn(tally, false))
		say("bits flipped in guard memory at %#" PRIx64 ": page %u %s (%" PRIu64 " so far)",
		    flip->offset, flip->slot, flip->lost ? "is lost" : "was repaired",
		    tally->pages);
}

static void catch_up(struct tally *tally, const char *fate, bool last)
{
	u64 more = tally->pages - tally->logged;

	if (more && take_turn(tally, last))
		say("bits flipped in guard memory: %" PRIu64 " more %s (%" PRIu64 " so far)", more,
		    fate, tally->pages);
}

void report_held_back(bool last)
{
	catch_up(&repaired, "repaired", last);
	catch_up(&lost, "lost", last);
}

void report_counters(struct zstore *store)
{
	struct zstore_stats stats;

	zstore_get_stats(store, &stats);
	printf("{\"advertised_bytes\":%" PRIu64 ",\"stored_bytes\":%" PRIu64
	       ",\"guard_used_bytes\":%" PRIu64 ",\"reads\":%" PRIu64 ",\"writes\":%" PRIu64
	       ",\"cache_hits\":%" PRIu64 ",\"repaired\":%" PRIu64 ",\"lost\":%" PRIu64
	       ",\"waits\":%" PRIu64 "}\n",
	       stats.size_bytes, stats.data_bytes, stats.guard_used_bytes, stats.reads,
	       stats.writes, stats.cache_hits, stats.repaired, stats.lost, stats.waits);
	fflush(stdout);
}
