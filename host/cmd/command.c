// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/command.h"

/* Weak, for test programs that link no command. */
extern const struct command *const __start_zebram_commands[] __attribute__((weak));
extern const struct command *const __stop_zebram_commands[] __attribute__((weak));

static const struct command *running;

static int by_name(const void *a, const void *b)
{
	const struct command *const *first = a, *const *second = b;

	return strcmp((*first)->name, (*second)->name);
}

static bool in_group(const struct command *command, const char *group)
{
	size_t length = strcspn(command->name, " ");

	return strlen(group) == length && !strncmp(command->name, group, length);
}

/* The commands whose first word is @group, or all of them for NULL, by name. */
static GPtrArray *commands_in(const char *group)
{
	GPtrArray *found = g_ptr_array_new();

	for (const struct command *const *c = __start_zebram_commands; c != __stop_zebram_commands;
	     c++)
		if (!group || in_group(*c, group))
			g_ptr_array_add(found, (void *)*c);
	g_ptr_array_sort(found, by_name);
	return found;
}

static void list_commands(FILE *out, const GPtrArray *commands)
{
	for (unsigned int i = 0; i < commands->len; i++) {
		const struct command *command = commands->pdata[i];

		fprintf(out, "  %-16s %s\n", command->name, command->summary);
	}
}

static void print_help(FILE *out, const char *group)
{
	g_autoptr(GPtrArray) commands = commands_in(group);

	fputs("Usage: zebram COMMAND [OPTION...]\n\nCommands:\n", out);
	list_commands(out, commands);
	fputs("\nEach command takes --help. Exit status: 0 good, 1 no, 2 bad usage or input.\n",
	      out);
}

static const struct command *find(const GPtrArray *commands, const char *name)
{
	for (unsigned int i = 0; i < commands->len; i++) {
		const struct command *command = commands->pdata[i];

		if (!strcmp(command->name, name))
			return command;
	}
	return NULL;
}

/* Names the commands under the running one, as "pool reserve" is under "pool". */
static char *describe_subcommands(void)
{
	g_autoptr(GPtrArray) group = commands_in(running->name);
	char *text = NULL;
	size_t length;
	FILE *out;

	if (group->len < 2 || !(out = open_memstream(&text, &length)))
		return NULL;
	fputs("Commands:\n", out);
	list_commands(out, group);
	fclose(out);
	return text;
}

/* GLib would take "--allow-uncovered=no" for the flag itself. */
static bool check_flag(const char *name, char **argv, GError **error)
{
	g_autofree char *with_value = g_strdup_printf("--%s=", name);

	for (; *argv && strcmp(*argv, "--") != 0; argv++)
		if (g_str_has_prefix(*argv, with_value))
			return bad_input(
				error, "--%s takes no value; give it alone, or leave it out", name);
	return true;
}

bool command_options(int *argc, char ***argv, const GOptionEntry *options, int max_arguments,
		     GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(running->arguments);
	g_autofree char *subcommands = describe_subcommands();
	g_autoptr(GError) cause = NULL;

	for (const GOptionEntry *option = options; option && option->long_name; option++)
		if (option->arg == G_OPTION_ARG_NONE &&
		    !check_flag(option->long_name, *argv, error))
			return false;
	g_option_context_set_summary(context, running->summary);
	g_option_context_set_description(context, subcommands);
	if (options)
		g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, argc, argv, &cause))
		return bad_input(error, "%s; see 'zebram %s --help'", cause->message,
				 running->name);
	/* GLib leaves the "--" in when an option-like word follows it. */
	if (*argc > 1 && !strcmp((*argv)[1], "--")) {
		(*argv)[1] = (*argv)[0];
		++*argv;
		--*argc;
	}
	if (*argc - 1 > max_arguments)
		return bad_input(error, "unexpected argument '%s'; see 'zebram %s --help'",
				 (*argv)[max_arguments + 1], running->name);
	return true;
}

bool command_check_number(const char *option, int value, int least, int most, GError **error)
{
	if (value >= least && value <= most)
		return true;
	return bad_input(error, "%s: %d is out of range; give %d to %d", option, value, least,
			 most);
}

static int run(const struct command *command, int argc, char **argv)
{
	g_autofree char *title = g_strconcat("zebram ", command->name, NULL);
	g_autoptr(GError) error = NULL;

	running = command;
	g_set_prgname(title);
	if (!command->run(argc, argv, &error))
		return error_report(error);
	if (fflush(stdout) || ferror(stdout)) {
		notice("standard output: %s; the output is incomplete", strerror(errno));
		return EXIT_NO;
	}
	return EXIT_SUCCESS;
}

static bool asks_for_help(const char *word)
{
	return word && (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help"));
}

int command_dispatch(int argc, char **argv)
{
	g_autoptr(GPtrArray) group = commands_in(argv[1]);
	g_autofree char *two_words = argc > 2 ? g_strjoin(" ", argv[1], argv[2], NULL) : NULL;
	const struct command *command;

	if (argc < 2) {
		print_help(stderr, NULL);
		return EXIT_USAGE;
	}
	if (two_words && (command = find(group, two_words)))
		return run(command, argc - 2, argv + 2);
	if ((command = find(group, argv[1])))
		return run(command, argc - 1, argv + 1);
	if (asks_for_help(argv[group->len ? 2 : 1])) {
		print_help(stdout, group->len ? argv[1] : NULL);
		return EXIT_SUCCESS;
	}
	notice("'%s' is not a command", group->len && two_words ? two_words : argv[1]);
	print_help(stderr, group->len ? argv[1] : NULL);
	return EXIT_USAGE;
}
