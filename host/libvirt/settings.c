// SPDX-License-Identifier: GPL-2.0-or-later
#include <stddef.h>
#include <string.h>

#include "libvirt/settings.h"

#define MAX_NUMBER 64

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

static bool has_stock_qemu(const struct vm_settings *settings)
{
	return has_rows(settings) && !settings->patched_qemu;
}

static bool has_swap(const struct vm_settings *settings)
{
	return settings->swap != VM_SWAP_NONE;
}

static bool is_throttled(const struct vm_settings *settings)
{
	return settings->throttle;
}

#define ALWAYS .applies = NULL
#define IF_ZEBRA .applies = is_zebra, .needs = "the guard rows of --policy zebra"
#define IF_ROWS .applies = has_rows, .needs = "--policy zebra or fenced"
#define IF_STOCK_QEMU                                                                              \
	.applies = has_stock_qemu, .needs = "--policy zebra or fenced, without --strict"
#define IF_SWAP .applies = has_swap, .needs = "--swap guest or host"
#define IF_THROTTLED .applies = is_throttled, .needs = "--throttle"

/* Parentheses would keep the strings from being joined. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
#define ROW(member, ...) { .field = offsetof(struct vm_settings, member), __VA_ARGS__ },
#define WORDS(...) .words = (const char *const[]){ __VA_ARGS__, NULL }
#define FLAG(member, option, when, text) \
	ROW(member, .name = option, when, .help = text, .fallback = "no", WORDS("no", "yes"))
#define NUMBER(member, option, when, text, usual) \
	ROW(member, .name = option, when, .help = text " (default " usual ")", .argument = "N", \
	    .fallback = usual)
#define WORD(member, option, when, text, choices, usual, ...) \
	ROW(member, .name = option, when, .help = text, .argument = choices, .fallback = usual, \
	    WORDS(__VA_ARGS__))
#define TENANT(member, option, when, text) \
	ROW(member, .name = option, when, .help = text, .argument = "NAME", .fallback = "", \
	    .is_tenant = true)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct vm_setting table[] = {
#include "libvirt/settings.def"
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

bool choices_have(const struct choices *choices, const char *option)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (!strcmp(table[i].name, option))
			return chosen(choices, i);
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

static bool parse_number(const struct vm_setting *setting, const char *text, unsigned int *value,
			 GError **error)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(text, 10, 1, MAX_NUMBER, &number, NULL))
		return bad_input(error,
				 "%s: '%s' is out of range; give a whole number from 1 to %d",
				 setting->name, text, MAX_NUMBER);
	*value = number;
	return true;
}

static bool parse(const struct vm_setting *setting, const char *text, void *field, GError **error)
{
	if (setting->words)
		return parse_word(setting, text, field, error);
	if (!setting->is_tenant)
		return parse_number(setting, text, field, error);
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
	struct vm_settings parsed = *settings;
	const char *text = setting->fallback;

	if (choice)
		text = choice;
	else if (kept)
		text = kept;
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
