// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/idset.h"
#include "pool/unhardened.h"

#define MAX_GUARD_ROWS 64

static const char *const actions[] = { "allow", "refuse", "fence", NULL };
static const char *const throttles[] = { "no", "yes", "best-effort", NULL };

static bool parse_word(const char *const *words, const char *where, const char *value,
		       unsigned int *number, GError **error)
{
	for (*number = 0; words[*number]; ++*number)
		if (!g_ascii_strcasecmp(value, words[*number]))
			return true;
	return bad_input(error, "%s: '%s' is not known; choose %s, %s or %s", where, value,
			 words[0], words[1], words[2]);
}

bool unhardened_parse_action(const char *where, const char *value, void *target, GError **error)
{
	return parse_word(actions, where, value, target, error);
}

bool unhardened_parse_throttle(const char *where, const char *value, void *target, GError **error)
{
	return parse_word(throttles, where, value, target, error);
}

bool unhardened_parse_rows(const char *where, const char *value, void *target, GError **error)
{
	if (number_parse(value, 0, MAX_GUARD_ROWS, target))
		return true;
	return bad_input(error, "%s: '%s' is not a number of rows; give 0 to %d", where, value,
			 MAX_GUARD_ROWS);
}

const char *unhardened_action_name(const struct unhardened_policy *policy)
{
	return actions[policy->action];
}

void unhardened_format(const struct unhardened_policy *policy, GString *text)
{
	if (policy->action)
		g_string_append_printf(text, "unhardened = %s\n", actions[policy->action]);
	if (policy->guard_rows)
		g_string_append_printf(text, "unhardened-guard-rows = %u\n", policy->guard_rows);
	if (policy->throttle)
		g_string_append_printf(text, "unhardened-throttle = %s\n",
				       throttles[policy->throttle]);
}
