// SPDX-License-Identifier: GPL-2.0-or-later
/* --isolate: tells QEMU's library which node is striped, and confirms that it has bound QEMU. */
#include <errno.h>

#include "libvirt/steps/step.h"
#include "node/bind.h"
#include "node/policy.h"
#include "node/state.h"

/* All VMs share the link. It cannot go stale, since a node stays striped as long as /run lasts. */
static bool publish(int node, GError **error)
{
	g_autofree char *number = g_strdup_printf("%d", node);

	return !symlink(number, NODE_LINK) || errno == EEXIST ||
	       step_failed(NODE_LINK, "make room in /run", error);
}

static bool isolate_start(const struct vm *vm, GError **error)
{
	g_autoptr(NodeState) node = NULL;

	if (!vm->settings.isolate)
		return true;
	if (access(NODE_PRELOAD, R_OK))
		return step_failed(NODE_PRELOAD, "install zebram again", error);
	node = node_state_load(error);
	return node && publish(node->info.node, error);
}

/*
 * The library ends a QEMU that it cannot bind, but may never run. The loader only warns if it
 * is damaged, and says nothing if AppArmor has asked for a clean environment.
 */
static bool isolate_launched(const struct vm *vm, pid_t qemu, GError **error)
{
	return !vm->settings.isolate || node_binds(node_find(NULL), qemu) ||
	       refuse(error,
		      "QEMU is not bound to the striped node, as it did not load " NODE_PRELOAD
		      "; give the VM its AppArmor profile, without which LD_PRELOAD is dropped, or see the VM's log");
}

const struct step isolate_step = {
	.start = isolate_start,
	.launched = isolate_launched,
};
