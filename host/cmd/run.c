// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram run: protects this process, then becomes the command. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/command.h"
#include "run/run.h"

/* As shells and env(1) have them. */
enum {
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127
};

static bool cmd_run(int argc, char **argv, GError **error)
{
	struct run_request request = { 0 };
	g_autofree char *tenant = NULL;
	const GOptionEntry options[] = {
		{ "throttle", 0, 0, G_OPTION_ARG_NONE, &request.throttle,
		  "Limit its memory bandwidth to less than hammering needs", NULL },
		{ "tenant", 0, 0, G_OPTION_ARG_FILENAME, &tenant,
		  "Share one limit with this tenant (default: user-UID)", "NAME" },
		{ "best-effort", 0, 0, G_OPTION_ARG_NONE, &request.best_effort,
		  "Run even where the limit is not sufficient", NULL },
		{ "no-prefetch", 0, 0, G_OPTION_ARG_NONE, &request.no_prefetch,
		  "Keep the CPU's prefetchers off while it runs", NULL },
		{ "isolate", 0, 0, G_OPTION_ARG_NONE, &request.isolate,
		  "Use guarded rows only (the default if no other protection is named)", NULL },
		{ 0 },
	};
	char **command;
	int ours = 1, cause;

	/* Only a "--" tells the command's options from ours. */
	while (ours < argc && !g_str_equal(argv[ours], "--"))
		ours++;
	command = ours + 1 < argc ? argv + ours + 1 : NULL;
	if (!command_options(&ours, &argv, options, command ? 0 : argc, error))
		return false;
	if (!command)
		return bad_input(error, "no command after '--'; try 'zebram run -- COMMAND'");
	if ((tenant || request.best_effort) && !request.throttle)
		return bad_input(error, "--tenant and --best-effort need --throttle; add it");
	request.tenant = tenant;
	if (!run_protect(&request, command[0], error))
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
