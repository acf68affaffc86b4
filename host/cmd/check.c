// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "check/check.h"
#include "cmd/command.h"
#include "core/json.h"

static const char *const state_names[] = {
	[CHECK_OK] = "ok",
	[CHECK_WARNING] = "warning",
	[CHECK_FAILED] = "failed",
};

static bool cmd_check(int argc, char **argv, GError **error)
{
	gboolean json = false;
	const GOptionEntry options[] = { JSON_OPTION(&json), { 0 } };
	g_autoptr(json_object) report = json_object_new_object();
	json_object *entries = json_set_array(report, "checks");
	unsigned int failed = 0;

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	for (const struct check *check = checks; check->name; check++) {
		struct finding found = check->run();
		json_object *entry = json_append_object(entries);

		failed += found.state == CHECK_FAILED;
		json_set_text(entry, "name", check->name);
		json_set_text(entry, "state", state_names[found.state]);
		json_set_text(entry, "message", found.text);
		if (!json)
			printf("%-8s %-12s %s\n", state_names[found.state], check->name,
			       found.text);
		g_free(found.text);
	}
	json_set_bool(report, "ready", !failed);
	if (json)
		json_print(report);
	if (failed)
		return refuse(error, "this host is not ready; each failed check gives its fix");
	return true;
}

DEFINE_COMMAND(cmd_check, .name = "check",
	       .summary = "Say whether this host is ready, and what to fix");
