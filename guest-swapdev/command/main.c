// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram-swap: turns a hardened VM's guard rows into its swap device. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device.h"
#include "status.h"
#include "swap.h"

enum flag_id {
	CONFIG = CONFIG_KEYS,
	NO_SWAPON,
	IF_PRESENT,
	DRY_RUN,
	JSON,
	PROMETHEUS,
	ROOT,
	OPTIONS
};

#define BIT(id) (1U << (id))

static const struct option_spec flag_table[OPTIONS] = {
	[CONFIG] = { "config", "FILE", CONFIG_FILE, "settings, as NAME=VALUE lines" },
	[NO_SWAPON] = { "no-swapon", .help = "only create " DEVICE_NODE ", as for a benchmark" },
	[IF_PRESENT] = { "if-present", .help = "succeed on a machine that has no guard memory" },
	[DRY_RUN] = { "dry-run", .help = "check and print the settings; enable nothing" },
	[JSON] = { "json", .help = "print JSON" },
	[PROMETHEUS] = { "prometheus", .help = "print Prometheus' text format" },
	[ROOT] = { "root", "DIR", .help = "read a copy of /sys, /proc and /etc; only to look" },
};

/* Each option's argument, "" if it takes none, or NULL if it was not given. */
static const char *given[OPTIONS];

static const struct option_spec *describe(unsigned int id)
{
	return id < CONFIG_KEYS ? &config_table[id] : &flag_table[id];
}

/*
 * Takes the lock that keeps an enable and a disable from interleaving. Its descriptor is left open
 * on purpose, so that the lock lasts until the process exits.
 */
static enum outcome begin_change(void)
{
	int fd;

	if (given[ROOT])
		return bad_input("--root changes nothing; add --dry-run, or leave it out");
	if (geteuid())
		return refuse("only root can change swap; run it with sudo");
	mkdir(STATE_DIR, 0755);
	fd = open(STATE_DIR "/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || flock(fd, LOCK_EX))
		return refuse(STATE_DIR ": %s; /run must be writable", strerror(errno));
	return OK;
}

static enum outcome print_plan(const struct pci_address *address, const struct manifest *manifest,
			       const struct config *config)
{
	printf("pci_device=%s\nguard_bytes=%" PRIu64 "\nline_budget=%" PRIu64 "\nwindow_ms=%" PRIu64
	       "\n",
	       address->text, manifest->guard_bytes, manifest->line_limit, manifest->window_ms);
	printf("profile=%s\ncache_bytes=%" PRIu64 "\nsize_bytes=%" PRIu64 "\npriority=%" PRIu64
	       "\nswappiness=%" PRIu64 "\n",
	       config->profile, config->cache_bytes, config->size_bytes, config->priority,
	       config->swappiness);
	printf("scrub_seconds=%" PRIu64 "\n", config->scrub_seconds);
	return OK;
}

static enum outcome bring_up(const struct pci_address *address, const struct manifest *manifest,
			     const struct config *config)
{
	bool was_up = device_is_up();
	enum outcome outcome = was_up ? OK : device_up(address, manifest, config);

	if (was_up)
		say(DEVICE_NODE " is already up and keeps its settings; disable it to change them");
	if (outcome || given[NO_SWAPON])
		return outcome;
	outcome = swap_start(config->priority, config->swappiness);
	if (outcome && !was_up && !swap_stop())
		device_down();
	return outcome;
}

static enum outcome enable(void)
{
	struct pci_address address;
	struct manifest manifest;
	struct config config;
	enum outcome outcome = manifest_load(&manifest);

	if (outcome)
		return outcome;
	if (!manifest.guard_bytes) {
		say("this machine has no guard memory, so nothing was changed; 'zebram harden' on its host gives it some");
		return given[IF_PRESENT] ? OK : REFUSED;
	}
	outcome = config_load(&config, given[CONFIG], given, manifest.guard_bytes);
	if (!outcome)
		outcome = device_find(&manifest, &address);
	if (outcome)
		return outcome;
	if (!given[NO_SWAPON] && zswap_enabled())
		say("warning: zswap keeps swapped pages in safe RAM, ahead of the guard rows; boot with zswap.enabled=0");
	if (given[DRY_RUN])
		return print_plan(&address, &manifest, &config);
	outcome = begin_change();
	if (outcome)
		return outcome;
	return bring_up(&address, &manifest, &config);
}

static enum outcome disable(void)
{
	enum outcome outcome;

	if (!device_is_up() && !file_exists(STATE_DIR))
		return OK;
	outcome = begin_change();
	if (!outcome)
		outcome = swap_stop();
	if (!outcome)
		outcome = device_down();
	return outcome;
}

static enum outcome status(void)
{
	if (given[JSON] && given[PROMETHEUS])
		return bad_input("--json and --prometheus exclude each other; give one");
	if (given[JSON])
		return status_print(AS_JSON);
	if (given[PROMETHEUS])
		return status_print(AS_PROMETHEUS);
	return status_print(AS_TEXT);
}

static const struct command {
	const char *name;
	enum outcome (*run)(void);
	unsigned int options;
	const char *help;
} commands[] = {
	{ "enable", enable, (BIT(JSON) - 1) | BIT(ROOT), "Swap to this VM's guard rows." },
	{ "disable", disable, 0, "Move swapped pages back, and remove the device." },
	{ "status", status, BIT(JSON) | BIT(PROMETHEUS) | BIT(ROOT), "Show sizes and counters." },
};

static void print_help(const struct command *command)
{
	printf("zebram-swap %s%s\n  %s\n", command->name, command->options ? " [OPTIONS]" : "",
	       command->help);
	for (unsigned int id = 0; id < OPTIONS; id++) {
		const struct option_spec *option = describe(id);

		if (!(command->options & BIT(id)))
			continue;
		printf("    --%s %-*s %s", option->name, 16 - (int)strlen(option->name),
		       option->argument ?: "", option->help);
		if (option->initial)
			printf(" [%s]", option->initial);
		putchar('\n');
	}
}

static enum outcome usage(void)
{
	puts("Usage: zebram-swap enable|disable|status [OPTIONS]\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		print_help(&commands[i]);
	puts("\nExit status: 0 good, 1 refused or not enabled, 2 bad usage or input.");
	return OK;
}

static enum outcome run(const struct command *command, int argc, char **argv)
{
	struct option options[OPTIONS + 2] = { { "help", no_argument, NULL, 'h' } };
	int count = 1, id;

	for (id = 0; id < OPTIONS; id++)
		if (command->options & BIT(id))
			options[count++] = (struct option){ describe(id)->name,
							    !!describe(id)->argument, NULL, id };
	while ((id = getopt_long(argc, argv, "h", options, NULL)) >= 0) {
		if (id == 'h') {
			print_help(command);
			return OK;
		}
		if (id >= OPTIONS)
			return bad_input("see 'zebram-swap %s --help'", command->name);
		given[id] = optarg ?: "";
	}
	if (optind < argc)
		return bad_input("unexpected '%s'; see 'zebram-swap %s --help'", argv[optind],
				 command->name);
	sysroot = given[ROOT] ?: "";
	return command->run();
}

static enum outcome dispatch(int argc, char **argv)
{
	if (argc < 2)
		return bad_input("give a command: enable, disable or status; see --help");
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
		return usage();
	if (strcmp(argv[1], "--version") == 0) {
		puts("zebram-swap " ZEBRAM_VERSION);
		return OK;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(argv[1], commands[i].name) == 0)
			return run(&commands[i], argc - 1, argv + 1);
	return bad_input("no command '%s'; give enable, disable or status", argv[1]);
}

int main(int argc, char **argv)
{
	enum outcome outcome = dispatch(argc, argv);

	if (fflush(stdout))
		return refuse("standard output: %s; the report is incomplete", strerror(errno));
	return outcome;
}
