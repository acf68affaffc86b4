// SPDX-License-Identifier: GPL-2.0-or-later
#include <stddef.h>
#include <string.h>

#include "libvirt/settings.h"

#define MAX_ROWS 64

struct vm_setting {
	const char *name;
	const char *argument; /* for the help; NULL makes the option a flag, stored as "yes" */
	const char *help;
	const char *fallback;
	size_t field;
	const char *const *words; /* the values by number; NULL for a small number */
	/* NULL for always. It sees only the settings that come earlier in the table. */
	bool (*applies)(const struct vm_settings *settings);
	const char *needs; /* what makes it apply */
	bool is_tenant;	   /* the field is a tenant's name, not a number */
};

static bool is_zebra(const struct vm_settings *settings)
{
	return settings->policy == VM_POLICY_ZEBRA;
}

static bool has_rows(const struct vm_settings *settings)
{
	return settings->policy != VM_POLICY_NONE;
}

static bool may_be_uncovered(const struct vm_settings *settings)
{
	return has_rows(settings) && !settings->strict;
}

static bool is_throttled(const struct vm_settings *settings)
{
	return settings->throttle;
}

#define FIELD(member) .field = offsetof(struct vm_settings, member)
#define WORDS(...)                                                                                 \
	.words = (const char *const[])                                                             \
	{                                                                                          \
		__VA_ARGS__, NULL                                                                  \
	}
#define ZEBRA_ONLY .applies = is_zebra, .needs = "the guard rows of --policy zebra"
#define THROTTLE_ONLY .applies = is_throttled, .needs = "--throttle"

static const struct vm_setting table[] = {
	{ "policy", "zebra|fenced|none",
	  "Guard rows around every row, only fences around the VM, or ordinary rows", "zebra",
	  FIELD(policy), WORDS("zebra", "fenced", "none") },
	{ "guard-rows", "N", "Guard rows between two safe rows (default 1)", "1", FIELD(guard_rows),
	  ZEBRA_ONLY },
	{ "fence-rows", "N", "Unused rows between the VM and any other owner (default 8)", "8",
	  FIELD(fence_rows), .applies = has_rows, .needs = "--policy zebra or fenced" },
	{ "swap", "guest|host|none",
	  "Swap to the guard rows by our guest driver (default), as a plain disk, or not", "guest",
	  FIELD(swap), WORDS("none", "guest", "host"), ZEBRA_ONLY },
	{ "split", NULL, "Take the guard rows out of <memory>, half each, instead of adding them",
	  "no", FIELD(split), WORDS("no", "yes"), ZEBRA_ONLY },
	{ "strict", NULL, "Have QEMU itself place firmware and video RAM (needs the patched QEMU)",
	  "no", FIELD(strict), WORDS("no", "yes"), .applies = has_rows,
	  .needs = "--policy zebra or fenced" },
	{ "allow-uncovered", NULL,
	  "Accept memory that cannot be placed in the VM's rows; the guest can hammer it", "no",
	  FIELD(allow_uncovered), WORDS("no", "yes"), .applies = may_be_uncovered,
	  .needs = "--policy zebra or fenced, without --strict" },
	{ "table-quota", "N", "Allow KVM N times the usual number of table pages (default 1)", "1",
	  FIELD(table_quota), .applies = has_rows, .needs = "--policy zebra or fenced" },
	{ "isolate", NULL, "Keep QEMU's own memory on the striped node", "no", FIELD(isolate),
	  WORDS("no", "yes") },
	{ "no-prefetch", NULL, "Keep the CPU's prefetchers off while the VM runs", "no",
	  FIELD(no_prefetch), WORDS("no", "yes") },
	{ "throttle", NULL, "Limit the VM's memory bandwidth to less than hammering needs", "no",
	  FIELD(throttle), WORDS("no", "yes") },
	{ "tenant", "NAME", "Share one limit with this tenant's other VMs (default: its own)", "",
	  FIELD(tenant), THROTTLE_ONLY, .is_tenant = true },
	{ "best-effort", NULL, "Start even where the limit is not sufficient", "no",
	  FIELD(best_effort), WORDS("no", "yes"), THROTTLE_ONLY },
};

struct choices {
	char *values[G_N_ELEMENTS(table)];
	gboolean flags[G_N_ELEMENTS(table)];
};

struct choices *choices_new(void)
{
	return g_new0(struct choices, 1);
}

void choices_free(struct choices *choices)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		g_free(choices->values[i]);
	g_free(choices);
}

void choices_add_options(struct choices *choices, GArray *options)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
		bool flag = !table[i].argument;
		GOptionEntry option = {
			.long_name = table[i].name,
			.arg = flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME,
			.arg_data = flag ? (void *)&choices->flags[i] : &choices->values[i],
			.description = table[i].help,
			.arg_description = table[i].argument,
		};

		g_array_append_val(options, option);
	}
}

static const char *chosen(const struct choices *choices, size_t i)
{
	if (!choices)
		return NULL;
	return choices->flags[i] ? "yes" : choices->values[i];
}

bool choices_any(const struct choices *choices)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (chosen(choices, i))
			return true;
	return false;
}

static bool parse_word(const struct vm_setting *setting, const char *text, unsigned int *value,
		       GError **error)
{
	for (*value = 0; setting->words[*value]; ++*value)
		if (!g_ascii_strcasecmp(text, setting->words[*value]))
			return true;
	return bad_input(error, "%s: '%s' is not known; choose from %s", setting->name, text,
			 setting->argument ?: "yes|no");
}

static bool parse_rows(const struct vm_setting *setting, const char *text, unsigned int *value,
		       GError **error)
{
	guint64 rows;

	if (!g_ascii_string_to_unsigned(text, 10, 1, MAX_ROWS, &rows, NULL))
		return bad_input(error,
				 "%s: '%s' is out of range; give a whole number from 1 to %d",
				 setting->name, text, MAX_ROWS);
	*value = rows;
	return true;
}

static bool parse(const struct vm_setting *setting, const char *text, void *field, GError **error)
{
	if (!setting->is_tenant)
		return (setting->words ? parse_word : parse_rows)(setting, text, field, error);
	g_strlcpy(field, text, TENANT_NAME_SIZE);
	return !*text || tenant_name_check(text, error);
}

static bool is_set(const struct vm_setting *setting, const struct vm_settings *settings)
{
	if (setting->is_tenant)
		return G_STRUCT_MEMBER(const char, settings, setting->field);
	return G_STRUCT_MEMBER(const unsigned int, settings, setting->field);
}

static bool applies(const struct vm_setting *setting, const struct vm_settings *settings)
{
	return !setting->applies || setting->applies(settings);
}

static bool resolve(const struct vm_setting *setting, struct vm_settings *settings,
		    const char *choice, const xmlNode *stored, GError **error)
{
	g_autofree char *kept = xml_get(stored, setting->name);
	const char *text = choice ?: kept ?: setting->fallback;
	struct vm_settings parsed = *settings;

	if (!parse(setting, text, G_STRUCT_MEMBER_P(&parsed, setting->field), error))
		return false;
	if (applies(setting, settings))
		*settings = parsed;
	else if (choice && is_set(setting, &parsed))
		return bad_input(error, "--%s needs %s; add that, or leave it out", setting->name,
				 setting->needs);
	return true;
}

bool vm_settings_resolve(struct vm_settings *settings, const struct choices *choices,
			 const xmlNode *stored, GError **error)
{
	memset(settings, 0, sizeof(*settings));
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (!resolve(&table[i], settings, chosen(choices, i), stored, error))
			return false;
	return true;
}

static char *format(const struct vm_setting *setting, const struct vm_settings *settings)
{
	unsigned int value;

	if (setting->is_tenant)
		return g_strdup(G_STRUCT_MEMBER_P(settings, setting->field));
	value = G_STRUCT_MEMBER(const unsigned int, settings, setting->field);
	return setting->words ? g_strdup(setting->words[value]) : g_strdup_printf("%u", value);
}

void vm_settings_store(const struct vm_settings *settings, xmlNode *element)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
		const struct vm_setting *setting = &table[i];
		g_autofree char *text = format(setting, settings);

		/* Flags that are off and empty names are left out. */
		if (applies(setting, settings) && *text &&
		    (setting->argument || is_set(setting, settings)))
			xml_set(element, setting->name, text);
	}
}

bool vm_settings_know(const char *attribute)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (!strcmp(table[i].name, attribute))
			return true;
	return false;
}
