// SPDX-License-Identifier: GPL-2.0-or-later
#include <locale.h>
#include <stdio.h>

#include "cmd/command.h"

static bool cmd_version(int argc, char **argv, GError **error)
{
	if (!command_options(&argc, &argv, NULL, 0, error))
		return false;
	puts("zebram " ZEBRAM_VERSION);
	return true;
}
DEFINE_COMMAND(cmd_version, .name = "version", .summary = "Print the version");

int main(int argc, char **argv)
{
	/* Only the character set: numbers and messages are the same everywhere. */
	setlocale(LC_CTYPE, "");
	if (argc > 1 && g_str_equal(argv[1], "--version"))
		argv[1] = "version";
	return command_dispatch(argc, argv);
}
