/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command table, which also generates the help. */
#ifndef ZEBRAM_CMD_COMMAND_H
#define ZEBRAM_CMD_COMMAND_H

#include "core/error.h"

#define MAP_HELP "A profile's name or a file, then any ,PARAMETER=VALUE"
#define MAP_OPTION(spec) { "map", 0, 0, G_OPTION_ARG_FILENAME, (spec), MAP_HELP, "MAP" }
#define JSON_OPTION(flag) { "json", 0, 0, G_OPTION_ARG_NONE, (flag), "Print JSON", NULL }

struct command {
	const char *name;      /* one word or two: "plan", "map decode" */
	const char *arguments; /* for the usage line; may be NULL */
	const char *summary;
	/* argv[0] is the last word of the name. */
	bool (*run)(int argc, char **argv, GError **error);
};

/* Adds an entry to the table: DEFINE_COMMAND(cmd_plan, .name = "plan", .summary = "..."); */
#define DEFINE_COMMAND(function, ...)                                                              \
	static const struct command function##_command = { .run = function, __VA_ARGS__ };         \
	static const struct command *const function##_entry                                        \
		__attribute__((used, section("zebram_commands"))) = &function##_command

/*
 * Takes the running command's options out of @argv, serves --help, and refuses
 * more than @max_arguments other words. Declare text options as
 * G_OPTION_ARG_FILENAME, which passes bytes through whatever the locale.
 */
bool command_options(int *argc, char ***argv, const GOptionEntry *options, int max_arguments,
		     GError **error);

/* Refuses a @value of @option that lies outside @least to @most. */
bool command_check_number(const char *option, int value, int least, int most, GError **error);

/* Runs the command that @argv names and returns the exit status. */
int command_dispatch(int argc, char **argv);

#endif
