// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram-swapd: the swap store as an NBD disk, for guests that have no driver of ours. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "interface.h"
#include "listener.h"
#include "mapping.h"
#include "report.h"
#include "scrub.h"
#include "server.h"
#include "status.h"
#include "trusted.h"

static const char help[] =
	"Usage: zebram-swapd --guard-file FILE --socket PATH [OPTION...]\n"
	"Serve memory whose bits may flip as an NBD disk that returns what was written, or an error.\n"
	"\n"
	"  --guard-file FILE   Where the pages are kept. It is overwritten.\n"
	"  --socket PATH       The Unix socket to make\n"
	"  --safe-file FILE    A new file for the key, index and cache (default: ordinary memory)\n"
	"  --profile NAME      How pages are compressed, checked and repaired\n"
	"  --scrub-seconds N   The time in which all pages are checked (default: at most 600; 0: never)\n"
	"  --status-file FILE  A new file for the counters and flips, as the zebram command reads them\n"
	"  --mkswap            Start with the header of a Linux swap area\n"
	"  --once              Serve the first client only, and exit when it has gone\n"
	"  --help, --version\n"
	"\n"
	"The disk's contents end with the server. SIGUSR1 prints the counters as JSON.\n";

static struct {
	const char *guard_file;
	const char *safe_file;
	const char *socket;
	const char *status_file;
	const struct zint_profile *profile;
	long scrub_seconds; /* -1 for the default */
	bool mkswap;
	bool once;
} given = { .scrub_seconds = -1 };

static struct mapping guard;

static const struct zint_profile *find_profile(const char *name)
{
	const struct zint_profile *profile = zint_profile_find(name);

	if (profile && zint_profile_is_safe(profile))
		return profile;
	fprintf(stderr, "%s: --profile: '%s' %s; choose from", program_invocation_short_name, name,
		profile ? "has no check" : "is not known");
	for (unsigned int i = 0; (profile = zint_profile_at(i)); i++)
		if (zint_profile_is_safe(profile))
			fprintf(stderr, " %s", profile->name);
	fputc('\n', stderr);
	exit(EXIT_USAGE);
}

static long read_seconds(const char *text)
{
	char *end;
	long seconds = strtol(text, &end, 10);

	if (end == text || *end || seconds < 0 || seconds > SCRUB_MAX_SECONDS)
		die(EXIT_USAGE,
		    "--scrub-seconds: '%s' is out of range; give a whole number from 0 to %d", text,
		    SCRUB_MAX_SECONDS);
	return seconds;
}

static void take_option(int option)
{
	switch (option) {
	case 'g':
		given.guard_file = optarg;
		break;
	case 's':
		given.socket = optarg;
		break;
	case 't':
		given.safe_file = optarg;
		break;
	case 'p':
		given.profile = find_profile(optarg);
		break;
	case 'c':
		given.scrub_seconds = read_seconds(optarg);
		break;
	case 'u':
		given.status_file = optarg;
		break;
	case 'm':
		given.mkswap = true;
		break;
	case 'o':
		given.once = true;
		break;
	case 'h':
		fputs(help, stdout);
		exit(0);
	case 'v':
		puts("zebram-swapd " ZEBRAM_VERSION);
		exit(0);
	default:
		die(EXIT_USAGE, "see --help");
	}
}

static void read_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "guard-file", required_argument, NULL, 'g' },
		{ "socket", required_argument, NULL, 's' },
		{ "safe-file", required_argument, NULL, 't' },
		{ "profile", required_argument, NULL, 'p' },
		{ "scrub-seconds", required_argument, NULL, 'c' },
		{ "status-file", required_argument, NULL, 'u' },
		{ "mkswap", no_argument, NULL, 'm' },
		{ "once", no_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{ 0 },
	};
	int option;

	given.profile = zint_profile_at(0);
	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1)
		take_option(option);
	if (optind < argc)
		die(EXIT_USAGE, "'%s' is not an option; see --help", argv[optind]);
	if (!given.guard_file || !given.socket)
		die(EXIT_USAGE, "give --guard-file and --socket; see --help");
}

static void on_flip(void *context, const struct zstore_flip *flip)
{
	status_add_flip(flip);
	report_flip(flip);
}

static struct disk *make_disk(void)
{
	const struct zstore_config config = {
		.guard = guard.start,
		.guard_bytes = guard.bytes,
		.profile = given.profile,
		.allocator = trusted_allocator,
		.workers = 1,
		/* The cache is a share of the VM's RAM, which is as large as its guard memory. */
		.cache_pages = zstore_default_cache_pages(guard.bytes),
		.on_flip = on_flip,
	};
	struct disk *disk = trusted_alloc(sizeof(*disk));
	int err = zstore_create(&disk->store, &config);

	if (err == -ENOSPC)
		die(EXIT_USAGE, "%s: is too small to hold a page; make it 16K or more",
		    given.guard_file);
	if (!err && given.mkswap)
		err = disk_make_swap(disk, SWAPD_LABEL);
	if (err)
		die(EXIT_NO, "%s: cannot hold a store: %s; try a smaller file or another --profile",
		    given.guard_file, strerror(-err));
	return disk;
}

static int listener;

/* Everything that sees the key or a page runs here, on the trusted stack. */
static void serve(void)
{
	struct server *server = server_new(listener, given.once);
	struct disk *disk = make_disk();

	if (given.scrub_seconds < 0)
		given.scrub_seconds = scrub_default_seconds(disk->store);
	status_publish(disk->store);
	listener_listen();
	report_ready(given.socket, disk_bytes(disk));
	server_run(server, disk, given.scrub_seconds);
	report_held_back(true);
	report_counters(disk->store);
	zstore_destroy(disk->store);
}

int main(int argc, char **argv)
{
	read_arguments(argc, argv);
	guard = mapping_of_file(given.guard_file);
	listener = listener_open(given.socket);
	if (given.status_file)
		status_open(given.status_file);
	trusted_init(given.safe_file,
		     swapd_safe_bytes(guard.bytes, given.once ? 1 : SERVER_MAX_CLIENTS));
	trusted_call(serve);
	return 0;
}
