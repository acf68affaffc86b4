// SPDX-License-Identifier: GPL-2.0-or-later
/* --split: the guest's RAM is halved, so that RAM and guard rows together cost <memory>. */
#include <inttypes.h>

#include "core/size.h"
#include "libvirt/feature.h"
#include "libvirt/journal.h"
#include "libvirt/memory.h"

static bool split_wanted(const struct vm *vm)
{
	return vm->settings.split;
}

static bool halve_all(struct vm *vm, const char *path, const char *attribute, GError **error)
{
	g_autoptr(GPtrArray) sizes = xml_select(vm->root, path);

	for (unsigned int i = 0; i < sizes->len; i++) {
		g_autofree char *kib = NULL;
		uint64_t bytes;

		if (!memory_size(sizes->pdata[i], attribute, &bytes, error))
			return false;
		kib = g_strdup_printf("%" PRIu64, (bytes / MIB + 1) / 2 * KIB);
		journal_set_size(vm->journal, sizes->pdata[i], attribute, kib);
	}
	return true;
}

static bool split_add(struct vm *vm, const struct vm *old, GError **error)
{
	if (xml_find(vm->root, MEMORY_DIMMS))
		return refuse(
			error,
			"--split cannot halve a DIMM; leave it out, and make the cells smaller yourself");
	return halve_all(vm, "memory | currentMemory", NULL, error) &&
	       halve_all(vm, MEMORY_CELLS, "memory", error);
}

DEFINE_FEATURE(split, .wanted = split_wanted, .add = split_add);
