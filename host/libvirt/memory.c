// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "core/size.h"
#include "libvirt/memory.h"

/* Far above any host, and low enough that sums over all blocks cannot overflow. */
#define MAX_BLOCK_BYTES (UINT64_C(1) << 50)

/* libvirt's units, in any case: "b", "k" and "KiB" count in 1024s, "KB" in 1000s. 0 if unknown. */
static uint64_t unit_bytes(const char *text)
{
	static const char prefixes[] = "kmgtpe";
	g_autofree char *unit = g_ascii_strdown(text && *text ? text : "k", -1);
	const char *prefix = strchr(prefixes, *unit);
	uint64_t base, bytes = 1;

	if (!strcmp(unit, "b") || !strcmp(unit, "byte") || !strcmp(unit, "bytes"))
		return 1;
	if (!prefix)
		return 0;
	if (!unit[1] || !strcmp(unit + 1, "ib"))
		base = 1024;
	else if (!strcmp(unit + 1, "b"))
		base = 1000;
	else
		return 0;
	for (const char *p = prefixes; p <= prefix; p++)
		bytes *= base;
	return bytes;
}

bool memory_size(const xmlNode *node, const char *name, uint64_t *bytes, GError **error)
{
	g_autofree char *text = xml_get(node, name) ?: g_strdup("");
	g_autofree char *unit = xml_get(node, "unit");
	uint64_t scale = unit_bytes(unit);
	guint64 count;

	if (!scale)
		return bad_input(error,
				 "line %ld: <%s> has the unknown unit '%s'; use KiB, MiB or GiB",
				 xmlGetLineNo(node), node->name, unit);
	if (!g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, MAX_BLOCK_BYTES / scale, &count,
					NULL))
		return bad_input(
			error,
			"line %ld: <%s> has the size '%s'; give a whole number, for at most %s",
			xmlGetLineNo(node), node->name, text, human(MAX_BLOCK_BYTES));
	*bytes = (count * scale + MIB - 1) / MIB * MIB;
	return true;
}

static void clear_block(void *block)
{
	g_free(((struct memory_block *)block)->file);
}

static bool add_block(GArray *blocks, xmlNode *element, const char *file, const char *size_path,
		      const char *attribute, GError **error)
{
	struct memory_block block = { .element = element };
	const xmlNode *size = xml_find(element, size_path);

	if (!size)
		return bad_input(error,
				 "line %ld: <%s> does not say how much memory it has; add it",
				 xmlGetLineNo(element), element->name);
	if (!memory_size(size, attribute, &block.bytes, error))
		return false;
	if (!block.bytes)
		return refuse(error, "line %ld: <%s> has no memory to protect; give it some",
			      xmlGetLineNo(size), size->name);
	block.file = g_strdup(file);
	g_array_append_val(blocks, block);
	return true;
}

/* Where there are cells, libvirt ignores <memory>. */
static bool add_boot_memory(GArray *blocks, xmlNode *root, GError **error)
{
	g_autoptr(GPtrArray) cells = xml_select(root, MEMORY_CELLS);

	if (!cells->len)
		return add_block(blocks, root, "pc.ram", "memory", NULL, error);
	for (unsigned int i = 0; i < cells->len; i++) {
		/* The XML of a starting VM lists its cells in the order of their ids. */
		g_autofree char *file = g_strdup_printf("ram-node%u", i);

		if (!add_block(blocks, cells->pdata[i], file, ".", "memory", error))
			return false;
	}
	return true;
}

static bool add_dimms(GArray *blocks, xmlNode *root, GError **error)
{
	g_autoptr(GPtrArray) dimms = xml_select(root, MEMORY_DIMMS);

	for (unsigned int i = 0; i < dimms->len; i++) {
		xmlNode *dimm = dimms->pdata[i];
		g_autofree char *alias = xml_get(xml_find(dimm, "alias"), "name");

		/* libvirt gives every device an alias before it calls the hook. */
		if (!add_block(blocks, dimm, alias ?: "dimm", "target/size", NULL, error))
			return false;
	}
	return true;
}

GArray *memory_blocks(const struct vm *vm, GError **error)
{
	g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(struct memory_block));

	g_array_set_clear_func(blocks, clear_block);
	if (!add_boot_memory(blocks, vm->root, error) || !add_dimms(blocks, vm->root, error))
		return NULL;
	return g_steal_pointer(&blocks);
}

bool memory_total(const struct vm *vm, uint64_t *bytes, GError **error)
{
	g_autoptr(GArray) blocks = memory_blocks(vm, error);

	*bytes = 0;
	for (unsigned int i = 0; blocks && i < blocks->len; i++)
		*bytes += g_array_index(blocks, struct memory_block, i).bytes;
	return blocks;
}
