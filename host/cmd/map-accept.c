// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram map accept */
#include <stdio.h>

#include "cmd/command.h"
#include "pool/config.h"

static bool cmd_map_accept(int argc, char **argv, GError **error)
{
	const struct config_changes changes = { .accept = true };
	g_autoptr(Config) config = NULL;
	g_autofree char *path = NULL;
	const GOptionEntry options[] = {
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &path, "In place of " CONFIG_PATH,
		  "FILE" },
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	config = config_load_changed(path ?: CONFIG_PATH, &changes, error);
	if (!config || !config_save(path ?: CONFIG_PATH, config, error))
		return false;
	printf("%s is now bound to this host: %s\n", config->map_spec, config->fingerprint);
	return true;
}
DEFINE_COMMAND(cmd_map_accept, .name = "map accept",
	       .summary = "Confirm that the configured map fits this host as it is now");
