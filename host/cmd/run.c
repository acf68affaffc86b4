// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram run: protects this process, then becomes the command. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/command.h"
#include "run/step.h"

/* As shells and env(1) have them. */
enum {
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127
};

/* Isolation comes last, so that what the others allocate stays off the node. */
static const struct run_step *const steps[] = {
	&run_throttle,
	&run_no_prefetch,
	&run_isolate,
};

static GArray *all_options(void)
{
	GArray *options = g_array_new(true, true, sizeof(GOptionEntry));

	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		for (const GOptionEntry *option = steps[i]->options; option->long_name; option++)
			g_array_append_vals(options, option, 1);
	return options;
}

static bool apply_steps(char *const *command, GError **error)
{
	bool any = false;

	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		if (!steps[i]->wanted())
			continue;
		if (!steps[i]->apply(command, error))
			return false;
		any = true;
	}
	return any || run_isolate.apply(command, error);
}

static bool cmd_run(int argc, char **argv, GError **error)
{
	g_autoptr(GArray) options = all_options();
	char **command;
	int ours = 1, cause;

	/* Only a "--" tells the command's options from ours. */
	while (ours < argc && !g_str_equal(argv[ours], "--"))
		ours++;
	command = ours + 1 < argc ? argv + ours + 1 : NULL;
	if (!command_options(&ours, &argv, (const void *)options->data, command ? 0 : argc, error))
		return false;
	if (!command)
		return bad_input(error, "no command after '--'; try 'zebram run -- COMMAND'");
	if (!apply_steps(command, error))
		return false;

	execvp(command[0], command);
	cause = errno;
	g_set_error(error, ZEBRAM_ERROR, cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE,
		    "%s: %s; check the name, PATH and the file's mode", command[0],
		    g_strerror(cause));
	return false;
}
DEFINE_COMMAND(cmd_run, .name = "run", .arguments = "-- COMMAND [ARGUMENT...]",
	       .summary = "Run a program in guarded rows, or with other protections");
