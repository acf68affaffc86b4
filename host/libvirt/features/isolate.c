// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * --isolate: QEMU loads a library that binds it to the striped node. We tell the library
 * which node that is, and confirm at the gate that it has done its work.
 */
#include <errno.h>

#include "core/file.h"
#include "libvirt/feature.h"
#include "libvirt/journal.h"
#include "node/bind.h"
#include "node/node.h"

#define PRELOADS "qemu:commandline/qemu:env[@name='LD_PRELOAD']"
#define OUR_PRELOAD PRELOADS "[@value='" NODE_PRELOAD "']"

/* libvirt enforces these with a cpuset, which overrides the policy. */
#define CPUSET_TUNING                                                                              \
	"(numatune/*[not(@mode='preferred' or @mode='interleave')]"                                \
	" | self::*[not(numatune/memory)]/vcpu[@placement='auto'])"

static bool isolate_wanted(const struct vm *vm)
{
	return vm->settings.isolate;
}

static bool admit(const struct vm *vm, GError **error)
{
	xmlNode *tuning = xml_find(vm->root, CPUSET_TUNING);

	if (!tuning)
		return true;
	return refuse(
		error,
		"line %ld: <%s>: strict NUMA placement would take QEMU off the striped node; use <numatune> with mode='preferred', or leave out --isolate",
		xmlGetLineNo(tuning), tuning->name);
}

static bool isolate_add(struct vm *vm, const struct vm *old, GError **error)
{
	xmlNode *taken = xml_find(vm->root, PRELOADS);

	if (taken)
		return refuse(error, "line %ld: --isolate needs LD_PRELOAD; remove this <qemu:env>",
			      xmlGetLineNo(taken));
	if (!admit(vm, error))
		return false;
	xml_set(journal_add(vm->journal, journal_open_command_line(vm->journal, vm->root), "env",
			    "name", "LD_PRELOAD"),
		"value", NODE_PRELOAD);
	return true;
}

static bool isolate_verify(const struct vm *vm, GError **error)
{
	if (!xml_find(vm->root, OUR_PRELOAD) || xml_find(vm->root, "(" PRELOADS ")[2]"))
		return refuse(error, "QEMU would not load " NODE_PRELOAD "; " VM_HARDEN_AGAIN);
	return admit(vm, error);
}

/* All VMs share the link. It cannot go stale, since a node stays striped as long as /run lasts. */
static bool publish(int node, GError **error)
{
	g_autofree char *number = g_strdup_printf("%d", node);

	if (symlink(number, NODE_LINK) && errno != EEXIST)
		return file_failed(NODE_LINK, "make room in /run", error);
	return true;
}

static bool isolate_start(const struct vm *vm, GError **error)
{
	g_autoptr(NodeState) node = NULL;

	if (access(NODE_PRELOAD, R_OK))
		return file_failed(NODE_PRELOAD, "install zebram again", error);
	node = node_state_load(error);
	return node && publish(node->info.node, error);
}

/*
 * The library ends a QEMU that it cannot bind, but may never run. The loader only warns if it
 * is damaged, and says nothing if AppArmor has asked for a clean environment.
 */
static bool isolate_launched(const struct vm *vm, pid_t qemu, GError **error)
{
	if (node_binds(node_find(NULL), qemu))
		return true;
	return refuse(
		error,
		"QEMU is not bound to the striped node, as it did not load " NODE_PRELOAD
		"; give the VM its AppArmor profile, without which LD_PRELOAD is dropped, or see the VM's log");
}

DEFINE_FEATURE(isolate, .wanted = isolate_wanted, .add = isolate_add, .verify = isolate_verify,
	       .start = isolate_start, .launched = isolate_launched);
