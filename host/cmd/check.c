// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "check/check.h"
#include "cmd/command.h"
#include "core/json.h"

static const struct {
	const char *name;
	struct finding (*run)(void);
} checks[] = {
	/* clang-format off */
	{ "map", check_map },
	{ "fingerprint", check_fingerprint },
	{ "coverage", check_coverage },
	{ "bare-metal", check_bare_metal },
	{ "module", check_module },
	{ "pool", check_pool },
	{ "kvm", check_kvm },
	{ "hook", check_hook },
	{ "cover", check_cover },
	{ "apparmor", check_apparmor },
	{ "reach", check_reach },
	{ "throttle", check_throttle },
	{ "secure-boot", check_secure_boot },
	{ "next-kernel", check_next_kernel },
	{ "pool-unit", check_pool_unit },
	/* clang-format on */
};

static const char *const state_names[] = {
	[CHECK_OK] = "ok",
	[CHECK_WARNING] = "warning",
	[CHECK_FAILED] = "failed",
};

struct finding finding(enum check_state state, const char *format, ...)
{
	struct finding found = { .state = state };
	va_list args;

	va_start(args, format);
	found.text = g_strdup_vprintf(format, args);
	va_end(args);
	return found;
}

static bool cmd_check(int argc, char **argv, GError **error)
{
	gboolean json = false;
	const GOptionEntry options[] = { JSON_OPTION(&json), { 0 } };
	g_autoptr(json_object) report = json_object_new_object();
	json_object *entries = json_set_array(report, "checks");
	unsigned int failed = 0;

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
		struct finding found = checks[i].run();
		json_object *entry = json_append_object(entries);

		failed += found.state == CHECK_FAILED;
		json_set_text(entry, "name", checks[i].name);
		json_set_text(entry, "state", state_names[found.state]);
		json_set_text(entry, "message", found.text);
		if (!json)
			printf("%-8s %-12s %s\n", state_names[found.state], checks[i].name,
			       found.text);
		g_free(found.text);
	}
	json_set_bool(report, "ready", !failed);
	if (json)
		json_print(report);
	return !failed || refuse(error, "this host is not ready; each failed check gives its fix");
}

DEFINE_COMMAND(cmd_check, .name = "check",
	       .summary = "Say whether this host is ready, and what to fix");
