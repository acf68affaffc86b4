// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "libvirt/journal.h"

/* clang-format off */
static const char *const order[] = {
	"name", "uuid", "genid", "title", "description", "metadata", "maxMemory", "memory",
	"currentMemory", "blkiotune", "memtune", "memoryBacking", "vcpu", "vcpus", "iothreads",
	"iothreadids", "defaultiothread", "cputune", "numatune", "resource", "sysinfo",
};
/* clang-format on */

/* Of the elements that libvirt writes before @name, the last one that @root has. */
static xmlNode *predecessor(xmlNode *root, const char *name)
{
	xmlNode *found = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(order) && !g_str_equal(order[i], name); i++)
		found = xml_find(root, order[i]) ?: found;
	return found;
}

xmlNode *order_add(xmlNode *parent, const char *name)
{
	xmlNode *node;

	if (parent != xmlDocGetRootElement(parent->doc))
		return xml_append(parent, name);
	node = xmlNewDocNode(parent->doc, NULL, BAD_CAST name, NULL);
	xml_insert(parent, xmlNextElementSibling(predecessor(parent, name)), node);
	return node;
}

static bool is_plain(const char *value)
{
	return value && !value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_/")];
}

static unsigned int namesakes_before(xmlNode *node)
{
	unsigned int count = 0;

	for (xmlNode *other = node; (other = xmlPreviousElementSibling(other));)
		count += other->ns == node->ns && xmlStrEqual(other->name, node->name);
	return count;
}

static const char *prefix_of(const xmlNode *node)
{
	return node->ns && xmlStrEqual(node->ns->href, BAD_CAST XML_QEMU_NAMESPACE) ? "qemu:" : "";
}

static const char *key_attribute(xmlNode *node)
{
	if (xmlStrEqual(node->name, BAD_CAST "sysinfo"))
		return "type";
	return xmlHasProp(node, BAD_CAST "id") ? "id" : "name";
}

/* libvirt sorts siblings, so an attribute that identifies one beats its position. */
static char *step_to(xmlNode *node)
{
	const char *key = key_attribute(node);
	g_autofree char *value = xml_get(node, key);
	g_autofree char *name = g_strconcat(prefix_of(node), node->name, NULL);
	unsigned int before = namesakes_before(node);

	if (is_plain(value))
		return g_strdup_printf("%s[@%s='%s']", name, key, value);
	return before ? g_strdup_printf("%s[%u]", name, before + 1) : g_steal_pointer(&name);
}

/* libvirt joins all <devices> into one, so a device is counted through all of them. */
static char *step_to_device(xmlNode *node)
{
	g_autofree char *step = step_to(node);
	g_autofree char *all = g_strdup_printf("../../devices/%s", node->name);
	g_autoptr(GPtrArray) namesakes = NULL;
	unsigned int index;

	if (strchr(step, '@'))
		return g_strconcat("devices/", step, NULL);
	namesakes = xml_select(node, all);
	g_ptr_array_find(namesakes, node, &index);
	return g_strdup_printf("(devices/%s)[%u]", node->name, index + 1);
}

static bool is_one_of_several_lists(xmlNode *node)
{
	return node->parent == xmlDocGetRootElement(node->doc) &&
	       xml_find(node, "self::devices[../devices[2]]");
}

static char *path_to(xmlNode *node)
{
	GString *path = g_string_new(NULL);

	for (; node->parent->type == XML_ELEMENT_NODE; node = node->parent) {
		g_autofree char *step = NULL;

		if (is_one_of_several_lists(node->parent)) {
			step = step_to_device(node);
			node = node->parent;
		} else {
			step = step_to(node);
		}
		g_string_prepend(g_string_prepend(path, path->len ? "/" : ""), step);
	}
	return g_string_free(g_string_append(path, path->len ? "" : "."), false);
}

static xmlNode *record(xmlNode *journal, const char *kind, xmlNode *target)
{
	g_autofree char *path = path_to(target);
	xmlNode *entry = xml_append(journal, kind);

	xml_set(entry, "at", path);
	return entry;
}

static xmlNode *append(xmlNode *parent, const char *name, const char *key, const char *value)
{
	xmlNode *node = order_add(parent, name);

	if (key)
		xml_set(node, key, value);
	return node;
}

xmlNode *journal_add(xmlNode *journal, xmlNode *parent, const char *name, const char *key,
		     const char *value)
{
	xmlNode *node = append(parent, name, key, value);

	record(journal, "added", node);
	return node;
}

void journal_added_at(xmlNode *journal, const char *path)
{
	xml_set(xml_append(journal, "added"), "at", path);
}

void journal_added(xmlNode *journal, xmlNode *node, const char *key)
{
	g_autofree char *parent = path_to(node->parent);
	g_autofree char *value = xml_get(xml_find(node, key), NULL);
	g_autofree char *path = g_strdup_printf("%s/%s[%s='%s']", parent, node->name, key, value);

	journal_added_at(journal, path);
}

void journal_opened(xmlNode *journal, xmlNode *container)
{
	record(journal, "opened", container);
}

xmlNode *journal_open(xmlNode *journal, xmlNode *parent, const char *name, const char *key,
		      const char *value)
{
	g_autofree char *path = key ? g_strdup_printf("%s[@%s='%s']", name, key, value) : NULL;
	xmlNode *node = xml_find(parent, path ?: name);

	if (!node) {
		node = append(parent, name, key, value);
		journal_opened(journal, node);
	}
	return node;
}

xmlNode *journal_open_command_line(xmlNode *journal, xmlNode *root)
{
	xmlNode *line = xml_find(root, "qemu:commandline");
	xmlNs *ns = xmlSearchNsByHref(root->doc, root, BAD_CAST XML_QEMU_NAMESPACE);

	if (line)
		return line;
	line = xml_append(root, "commandline");
	if (!ns)
		ns = xmlNewNs(line, BAD_CAST XML_QEMU_NAMESPACE, BAD_CAST "qemu");
	xmlSetNs(line, ns);
	journal_opened(journal, line);
	return line;
}

/* Moves the old value of @name into @entry's attribute @memo. */
static void replace(xmlNode *node, const char *name, const char *value, xmlNode *entry,
		    const char *memo)
{
	g_autofree char *old = xml_get(node, name);

	xml_set(entry, memo, old);
	xml_set(node, name, value);
}

static xmlNode *change(xmlNode *journal, const char *kind, xmlNode *node, const char *name,
		       const char *value)
{
	xmlNode *entry = record(journal, kind, node);

	xml_set(entry, "attribute", name);
	replace(node, name, value, entry, "was");
	xml_set(entry, "now", value);
	return entry;
}

void journal_set(xmlNode *journal, xmlNode *node, const char *name, const char *value)
{
	change(journal, "changed", node, name, value);
}

void journal_set_size(xmlNode *journal, xmlNode *node, const char *name, const char *kib)
{
	replace(node, "unit", "KiB", change(journal, "resized", node, name, kib), "unit");
}

void journal_remove(xmlNode *journal, xmlNode *node)
{
	g_autoptr(xmlNode) copy = xmlDocCopyNode(node, node->doc, 1);
	g_autofree char *text = xml_print_node(copy);
	xmlNode *entry = record(journal, "removed", node->parent);
	xmlNode *next = xmlNextElementSibling(node);
	g_autofree char *before = next ? step_to(next) : NULL;

	/* In an attribute, where libvirt will not indent it anew. */
	xml_set(entry, "xml", text);
	xml_set(entry, "before", before);
	xmlFreeNode(xml_detach(node));
}

static bool undo_added(xmlNode *entry, xmlNode *target)
{
	if (target->parent->type != XML_ELEMENT_NODE)
		return false;
	xmlFreeNode(xml_detach(target));
	return true;
}

static bool undo_opened(xmlNode *entry, xmlNode *target)
{
	return target->children || undo_added(entry, target);
}

static bool untouched(const xmlNode *entry, const xmlNode *target)
{
	g_autofree char *name = xml_get(entry, "attribute");
	g_autofree char *ours = xml_get(entry, "now");
	g_autofree char *found = xml_get(target, name);

	return !g_strcmp0(found, ours);
}

static bool undo_changed(xmlNode *entry, xmlNode *target)
{
	g_autofree char *name = xml_get(entry, "attribute");
	g_autofree char *was = xml_get(entry, "was");

	if (name && xmlValidateNCName(BAD_CAST name, 0))
		return false;
	if (untouched(entry, target))
		xml_set(target, name, was);
	return true;
}

static bool undo_resized(xmlNode *entry, xmlNode *target)
{
	g_autofree char *unit = xml_get(entry, "unit");

	if (untouched(entry, target))
		xml_set(target, "unit", unit);
	return undo_changed(entry, target);
}

static bool undo_removed(xmlNode *entry, xmlNode *parent)
{
	g_autofree char *text = xml_get(entry, "xml");
	g_autofree char *before = xml_get(entry, "before");
	g_autoptr(xmlDoc) saved = xml_parse(text ?: "", NULL);
	xmlNode *next = xml_find_untrusted(parent, before);
	xmlNode *node;

	if (!saved)
		return false;
	node = xmlDocGetRootElement(saved);
	if (!xml_find_untrusted(parent, (const char *)node->name))
		xml_insert(parent, next && next->parent == parent ? next : NULL,
			   xmlDocCopyNode(node, parent->doc, 1));
	return true;
}

static const struct {
	const char *kind;
	bool (*undo)(xmlNode *entry, xmlNode *target);
} kinds[] = {
	{ "added", undo_added },     { "opened", undo_opened },	  { "changed", undo_changed },
	{ "resized", undo_resized }, { "removed", undo_removed },
};

static bool undo_entry(xmlNode *entry, xmlNode *root)
{
	g_autofree char *path = xml_get(entry, "at");
	xmlNode *target = xml_find_untrusted(root, path);

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (xmlStrEqual(entry->name, BAD_CAST kinds[i].kind))
			return !target || kinds[i].undo(entry, target);
	return false;
}

bool journal_undo(xmlNode *journal, xmlNode *root, GError **error)
{
	unsigned int count = 0;

	for (xmlNode *entry = xmlLastElementChild(journal); entry;
	     entry = xmlPreviousElementSibling(entry))
		if (++count > JOURNAL_MAX_ENTRIES || !undo_entry(entry, root))
			return bad_input(
				error,
				"line %ld: the record of what was hardened is damaged; delete this <%s> entry",
				xmlGetLineNo(entry), entry->name);
	return true;
}
