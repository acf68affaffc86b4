// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/error.h"
#include "input/keyfile.h"
#include "pool/label.h"

#define LABEL_VERSION 1

char *label_format(const struct label *label)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "version=%u\npolicy=%s\nguard-rows=%u\nfence-rows=%u\nmap=%s\n",
			LABEL_VERSION, layout_policy_name(label->policy), label->guard_rows,
			label->fence_rows, label->map);
	if (label->vm && *label->vm) {
		g_string_append(text, "vm=");
		g_string_append_uri_escaped(text, label->vm, NULL, false);
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, false);
}

bool label_parse_policy(const char *where, const char *value, void *target, GError **error)
{
	if (!layout_policy_parse(value, target))
		return bad_input(error, "%s: '%s' is not a policy; use zebra or fenced", where,
				 value);
	return true;
}

static bool parse_escaped(const char *where, const char *value, void *target, GError **error)
{
	char **text = target;

	*text = g_uri_unescape_string(value, NULL);
	if (!*text)
		return bad_input(error, "%s: '%s' has a bad %% escape", where, value);
	return true;
}

bool label_parse(const char *domain, const char *text, struct label *label, GError **error)
{
	g_autofree char *title = g_strdup_printf("label of domain %s", domain);
	const struct keyfile_key keys[] = {
		{ "policy", label_parse_policy, &label->policy, .required = true },
		{ "guard-rows", keyfile_number, &label->guard_rows, .required = true },
		{ "fence-rows", keyfile_number, &label->fence_rows, .required = true },
		{ "map", keyfile_text, &label->map, .required = true },
		{ "vm", parse_escaped, &label->vm, .required = false },
		{ 0 },
	};

	*label = (struct label){ 0 };
	return keyfile_parse(title, text, LABEL_VERSION, keys, error);
}

void label_clear(struct label *label)
{
	g_clear_pointer(&label->vm, g_free);
	g_clear_pointer(&label->map, g_free);
}
