// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "cmd/command.h"
#include "core/file.h"
#include "core/json.h"
#include "libvirt/defined.h"
#include "libvirt/harden.h"
#include "libvirt/redefine.h"
#include "libvirt/reverts.h"

static bool filter(const char *path, const struct choices *choices, bool undo, GError **error)
{
	g_autoptr(GString) input = file_read_text(path, XML_MAX_BYTES, error);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *output = NULL;

	if (!input)
		return false;
	if (undo)
		output = harden_undo(input->str, error);
	else
		output = harden_apply(input->str, choices, notes, error);
	if (!output) {
		g_prefix_error(error, "%s: ", file_title(path));
		return false;
	}
	for (unsigned int i = 0; i < notes->len; i++)
		notice("%s", (const char *)notes->pdata[i]);
	reverts_expect(output);
	fputs(output, stdout);
	return true;
}

static void print_result(const char *name, const struct redefinition *result)
{
	printf("%s: %s", name, result->changed ? "changed" : "unchanged");
	if (result->needs_restart)
		fputs("; shut it down and start it to apply that", stdout);
	if (result->changed && result->has_saved_state)
		fputs("; its managed save still has the old XML", stdout);
	putchar('\n');
}

/* Reports a failure itself, so that one VM does not keep the others from being done. */
static bool redefine_one(const char *name, const struct choices *choices, json_object *list,
			 bool *any_changed)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	struct redefinition result = { 0 };
	g_autoptr(GError) error = NULL;
	json_object *entry;

	if (!redefine_vm(name, choices, notes, &result, &error))
		notice("%s: %s", name, error->message);
	else if (!list)
		print_result(name, &result);
	for (unsigned int i = 0; result.changed && i < notes->len; i++)
		notice("%s: %s", name, (const char *)notes->pdata[i]);
	*any_changed |= result.changed && !error;
	if (!list)
		return !error;
	entry = json_append_object(list);
	json_set_text(entry, "vm", name);
	json_set_bool(entry, "changed", result.changed && !error);
	json_set_bool(entry, "needs_restart", result.needs_restart);
	json_set_text(entry, "error", error ? error->message : NULL);
	return !error;
}

/* NULL for @names means every VM, and for @choices it means undoing. */
static bool redefine(char **names, const struct choices *choices, bool json, GError **error)
{
	g_autoptr(json_object) report = json_object_new_object();
	json_object *list = json ? json_set_array(report, "vms") : NULL;
	g_autoptr(GPtrArray) all = defined_names_in(DEFINED_FOLDER);
	unsigned int failed = 0;
	bool changed = false;

	if (geteuid())
		return refuse(error, "--vm and --all read libvirt's own files; run this as root");
	g_ptr_array_add(all, NULL);
	for (char **name = names ?: (char **)all->pdata; *name; name++)
		if (!redefine_one(*name, choices, list, &changed))
			failed++;
	json_set_bool(report, "changed", changed);
	if (json)
		json_print(report);
	if (failed)
		return refuse(error, "%u left as they were; the messages above give the causes",
			      failed);
	return true;
}

static bool cmd_harden(int argc, char **argv, GError **error)
{
	g_autoptr(GArray) options = g_array_new(true, true, sizeof(GOptionEntry));
	g_autoptr(choices_t) choices = choices_new();
	gboolean undo = false, all = false, json = false;
	g_auto(GStrv) names = NULL;
	const GOptionEntry own[] = {
		{ "undo", 0, 0, G_OPTION_ARG_NONE, &undo, "Take the hardening out again", NULL },
		{ "vm", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names,
		  "Change this VM's definition, in place of filtering a file; may repeat", "NAME" },
		{ "all", 0, 0, G_OPTION_ARG_NONE, &all, "Change the definition of every VM", NULL },
		JSON_OPTION(&json),
	};
	struct vm_settings settings;

	choices_add_options(choices, options);
	g_array_append_vals(options, own, G_N_ELEMENTS(own));
	if (!command_options(&argc, &argv, (GOptionEntry *)options->data, 1, error))
		return false;
	if (undo && choices_any(choices))
		return bad_input(error, "--undo takes all hardening out; give it no other option");
	if ((argc > 1) + (names != NULL) + (all != false) > 1)
		return bad_input(error, "a file, --vm and --all exclude one another; give one");
	/* We check the options before waiting for standard input, and without blaming the file. */
	if (!vm_settings_resolve(&settings, choices, NULL, error))
		return false;
	if (names || all)
		return redefine(names, undo ? NULL : choices, json, error);
	if (json)
		return bad_input(error, "the filter prints XML; use --json with --vm or --all");
	return filter(argc > 1 ? argv[1] : "-", choices, undo, error);
}

DEFINE_COMMAND(
	cmd_harden, .name = "harden", .arguments = "[FILE]",
	.summary = "Rewrite a libvirt domain's XML so that it starts only on protected rows");
