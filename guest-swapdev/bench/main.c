// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram-bench: measures the swap store in user space, on ordinary memory. */
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

#define MAX_RANDOM_FLIPS 4096

/* clang-format off */
static const struct option option_table[] = {
	{ "compressed", no_argument, NULL, 'c' },
	{ "cpu", required_argument, NULL, 'u' },
	{ "help", no_argument, NULL, 'h' },
	{ "json", no_argument, NULL, 'j' },
	{ "pages", required_argument, NULL, 'f' },
	{ "passes", required_argument, NULL, 'n' },
	{ "profile", required_argument, NULL, 'p' },
	{ "random", required_argument, NULL, 'r' },
	{ "samples", required_argument, NULL, 'm' },
	{ "seed", required_argument, NULL, 's' },
	{ "threads", required_argument, NULL, 't' },
	{ 0 },
};
/* clang-format on */

static const struct command {
	const char *name;
	int (*run)(const struct options *options);
	const char *options; /* of option_table */
	const char *help;
} commands[] = {
	{ "flips", bench_flips, "hjcprms",
	  "FILE... [--profile NAME] [--compressed] [--seed N] [--json]\n"
	  "  Replays flip tables: a line for each page, of bit offsets such as '915- 2931+'.\n"
	  "  --compressed  the flips hit a guard page full of compressed records\n"
	  "  --random N    in place of tables: N random flips in each of --samples (10000) pages\n" },
	{ "store", bench_store, "hjfnptu",
	  "--pages FILE [--profile NAME]... [--threads N] [--passes N] [--cpu LEVEL] [--json]\n"
	  "  Gives the time for a page that misses the cache, and the guard memory that all take.\n"
	  "  --pages FILE  raw 4 KiB pages\n"
	  "  --threads N   also times that many threads, up to the number of CPUs\n"
	  "  --passes N    how many to take the best of (7)\n"
	  "  --cpu LEVEL   uses no vectors wider than: plain, ssse3, avx2 (no VAES) or native\n" },
	{ "capture", bench_capture, "hjf",
	  "--pages FILE [--json] -- COMMAND...\n"
	  "  Runs COMMAND, and as it exits saves its private memory in a new file of pages.\n" },
};

static void print_help(FILE *to, const struct command *only)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!only || only == &commands[i])
			fprintf(to, "Usage: zebram-bench %s %s\n", commands[i].name,
				commands[i].help);
	fputs("Profiles:", to);
	for (unsigned int i = 0; zint_profile_at(i); i++)
		fprintf(to, " %s", zint_profile_at(i)->name);
	fputc('\n', to);
}

static unsigned int number(const char *option, unsigned long least, unsigned long most)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 10);

	if (!isdigit((unsigned char)*optarg) || *end || value < least || value > most)
		errx(EXIT_BAD_INPUT, "--%s cannot be '%s'; give %lu to %lu", option, optarg, least,
		     most);
	return value;
}

static void add_profile(struct options *options)
{
	const struct zint_profile *profile = zint_profile_find(optarg);

	if (!profile)
		errx(EXIT_BAD_INPUT, "there is no profile '%s'; --help lists them", optarg);
	for (unsigned int i = 0; i < options->profile_count; i++)
		if (options->profiles[i] == profile)
			return;
	options->profiles[options->profile_count++] = profile;
}

static void mask_cpu(void)
{
	static const char *const names[] = {
		[PLAT_CPU_PLAIN] = "plain",
		[PLAT_CPU_SSSE3] = "ssse3",
		[PLAT_CPU_AVX2] = "avx2",
		[PLAT_CPU_NATIVE] = "native",
	};

	for (size_t level = 0; level < ARRAY_SIZE(names); level++) {
		if (!strcmp(optarg, names[level])) {
			plat_mask_cpu(level);
			return;
		}
	}
	errx(EXIT_BAD_INPUT, "--cpu cannot be '%s'; give plain, ssse3, avx2 or native", optarg);
}

static void set_option(struct options *options, const struct option *option)
{
	cpu_set_t cpus;

	switch (option->val) {
	case 'c':
		options->compressed = true;
		break;
	case 'j':
		options->json = true;
		break;
	case 'f':
		options->pages = optarg;
		break;
	case 'p':
		add_profile(options);
		break;
	case 'u':
		mask_cpu();
		break;
	case 'n':
		options->passes = number(option->name, 1, 1000);
		break;
	case 'r':
		options->random_flips = number(option->name, 1, MAX_RANDOM_FLIPS);
		break;
	case 'm':
		options->samples = number(option->name, 1, U32_MAX);
		break;
	case 's':
		options->seed = number(option->name, 0, U32_MAX);
		break;
	default:
		if (sched_getaffinity(0, sizeof(cpus), &cpus))
			err(EXIT_NO, "cannot count the CPUs");
		options->threads = number(option->name, 1, min(CPU_COUNT(&cpus), MAX_THREADS));
	}
}

static int run(const struct command *command, int argc, char **argv)
{
	struct options options = { .threads = 1, .passes = 7, .samples = 10000, .seed = 1 };
	int letter, index;

	opterr = 0;
	while ((letter = getopt_long(argc, argv, "h", option_table, &index)) != -1) {
		if (letter == 'h') {
			print_help(stdout, command);
			return 0;
		}
		if (letter == '?')
			errx(EXIT_BAD_INPUT, "%s: unknown, or lacks its value; see --help",
			     argv[optind - 1]);
		if (!strchr(command->options, letter))
			errx(EXIT_BAD_INPUT, "%s takes no --%s; see --help", command->name,
			     option_table[index].name);
		set_option(&options, &option_table[index]);
	}
	options.operands = argv + optind;
	return command->run(&options);
}

static int dispatch(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return run(&commands[i], argc - 1, argv + 1);

	if (!strcmp(name, "--version")) {
		puts("zebram-bench " ZEBRAM_VERSION);
		return 0;
	}
	if (!strcmp(name, "--help") || !strcmp(name, "-h")) {
		print_help(stdout, NULL);
		return 0;
	}
	if (*name)
		errx(EXIT_BAD_INPUT, "there is no command '%s'; see --help", name);
	print_help(stderr, NULL);
	return EXIT_BAD_INPUT;
}

int main(int argc, char **argv)
{
	int status = dispatch(argc, argv);

	if (fflush(stdout))
		err(EXIT_NO, "standard output");
	return status;
}
