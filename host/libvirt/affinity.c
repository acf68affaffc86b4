// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/file.h"
#include "core/idset.h"
#include "libvirt/affinity.h"

#define MAX_NODES 1024

static bool add_attribute(struct idset *set, const xmlNode *node, const char *name, GError **error)
{
	g_autofree char *text = xml_get(node, name);

	return idset_add(set, text, error);
}

static bool add_sysfs(struct idset *set, const char *sysfs, const char *file, GError **error)
{
	g_autofree char *path = g_build_filename(sysfs, file, NULL);
	g_autofree char *text = file_read_value(path);

	return idset_add(set, text, error);
}

/* The id of the guest cell that @block is or extends; 0 in a VM without cells. */
static unsigned int cell_of(const struct memory_block *block)
{
	xmlNode *target = xml_find(block->element, "self::memory/target/node");

	if (target)
		return xml_get_number(target, NULL);
	return xml_find(block->element, "self::cell") ? xml_get_number(block->element, "id") : 0;
}

static bool pinned_cpus(const struct vm *vm, unsigned int cell_id, struct idset *cpus,
			GError **error)
{
	g_autofree char *path = g_strdup_printf(MEMORY_CELLS "[@id=%u]", cell_id);
	g_autoptr(GPtrArray) pins = xml_select(vm->root, "cputune/vcpupin");
	xmlNode *cell = xml_find(vm->root, path);
	struct idset vcpus = {};

	if (!add_attribute(&vcpus, cell, "cpus", error))
		return false;
	for (unsigned int i = 0; i < pins->len; i++)
		if ((!cell || idset_has(&vcpus, xml_get_number(pins->pdata[i], "vcpu"))) &&
		    !add_attribute(cpus, pins->pdata[i], "cpuset", error))
			return false;
	if (!idset_empty(cpus))
		return true;
	return add_attribute(cpus, xml_find(vm->root, "vcpu"), "cpuset", error);
}

static bool pinned_nodes(const struct vm *vm, unsigned int cell_id, const char *sysfs,
			 struct idset *nodes, GError **error)
{
	struct idset cpus = {}, online = {};

	if (!pinned_cpus(vm, cell_id, &cpus, error) || !add_sysfs(&online, sysfs, "online", error))
		return false;
	for (unsigned int node = 0; node < MAX_NODES; node++) {
		g_autofree char *file = NULL;
		struct idset local = {};

		if (!idset_has(&online, node))
			continue;
		file = g_strdup_printf("node%u/cpulist", node);
		if (!add_sysfs(&local, sysfs, file, error))
			return false;
		if (idset_overlap(&cpus, &local))
			idset_include(nodes, node);
	}
	return true;
}

static int take_turn(const struct idset *nodes, unsigned int index)
{
	int members[MAX_NODES];
	unsigned int count = 0;

	for (int node = 0; node < MAX_NODES; node++)
		if (idset_has(nodes, node))
			members[count++] = node;
	return count ? members[index % count] : -1;
}

bool affinity_of(const struct vm *vm, const struct memory_block *block, unsigned int index,
		 const char *sysfs, struct affinity *affinity, GError **error)
{
	g_autofree char *path = g_strdup_printf("numatune/memnode[@cellid=%u]", cell_of(block));
	xmlNode *tune = xml_find(vm->root, path) ?: xml_find(vm->root, "numatune/memory[@nodeset]");
	xmlNode *mask = xml_find(block->element, "self::memory/source/nodemask");
	struct idset nodes = {}, online = {};

	if (!add_attribute(&nodes, mask ?: tune, mask ? NULL : "nodeset", error) ||
	    !add_sysfs(&online, sysfs, "online", error))
		return false;
	/* Naming every node rules nothing out. */
	affinity->required = !idset_empty(&nodes) && !idset_covers(&nodes, &online) &&
			     !(tune && xml_find(tune, "self::*[@mode='preferred']"));
	if (idset_empty(&nodes) && !pinned_nodes(vm, cell_of(block), sysfs, &nodes, error))
		return false;
	affinity->node = take_turn(&nodes, index);
	return true;
}
