// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "cmd/command.h"
#include "core/file.h"
#include "libvirt/harden.h"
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

static bool cmd_harden(int argc, char **argv, GError **error)
{
	g_autoptr(GArray) options = g_array_new(true, true, sizeof(GOptionEntry));
	g_autoptr(choices_t) choices = choices_new();
	gboolean undo = false;
	GOptionEntry undo_option = {
		"undo", 0, 0, G_OPTION_ARG_NONE, &undo, "Take the hardening out again", NULL
	};
	struct vm_settings settings;

	choices_add_options(choices, options);
	g_array_append_val(options, undo_option);
	if (!command_options(&argc, &argv, (GOptionEntry *)options->data, 1, error))
		return false;
	if (undo && choices_any(choices))
		return bad_input(error, "--undo takes all hardening out; give it no other option");
	/* Bad options are reported before we wait for standard input, and without the file's name. */
	if (!vm_settings_resolve(&settings, choices, NULL, error))
		return false;
	return filter(argc > 1 ? argv[1] : "-", choices, undo, error);
}

DEFINE_COMMAND(
	cmd_harden, .name = "harden", .arguments = "[FILE]",
	.summary = "Rewrite a libvirt domain's XML so that it starts only on protected rows");
