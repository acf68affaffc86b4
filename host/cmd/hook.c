// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/command.h"
#include "libvirt/hook.h"

static bool cmd_hook(int argc, char **argv, GError **error)
{
	if (!command_options(&argc, &argv, NULL, G_MAXINT, error))
		return false;
	if (argc < 3)
		return bad_input(error,
				 "give a VM and an operation, as libvirt does when it runs this");
	if (hook_serve(argv[1], argv[2], error))
		return true;
	g_prefix_error(error, "VM '%s': ", argv[1]);
	return false;
}

DEFINE_COMMAND(cmd_hook, .name = "hook", .arguments = "VM OPERATION [PHASE EXTRA]",
	       .summary = "Serve libvirt's QEMU hook (libvirt runs this)");
