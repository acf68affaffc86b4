// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>

#include "libvirt/guest.h"
#include "libvirt/journal.h"
#include "libvirt/vm.h"
#include "pool/domain.h"

#define KEY_DIGITS 24
/* libvirt quotes a missing file's name, which is all that can speak for a missing hook. */
#define MANIFEST_FILE "manifest-needs-the-zebram-libvirt-hook"
#define PASS_FILE "pass-withheld-by-zebram-see-the-system-log"

struct vm_names vm_names_of_key(const char *key)
{
	struct vm_names names;

	g_strlcpy(names.key, key, sizeof(names.key));
	g_snprintf(names.anchor, sizeof(names.anchor), "zebram-anchor-%s", key);
	g_snprintf(names.domain, sizeof(names.domain), "zebram-%s", key);
	g_snprintf(names.folder, sizeof(names.folder), VM_FOLDERS "/%s", key);
	g_snprintf(names.process, sizeof(names.process), "%s/process", names.folder);
	g_snprintf(names.files, sizeof(names.files), "%s/ram", names.folder);
	g_snprintf(names.manifest, sizeof(names.manifest), "%s/" MANIFEST_FILE, names.folder);
	g_snprintf(names.gate, sizeof(names.gate), "%s/gate-needs-the-zebram-libvirt-hook",
		   names.folder);
	g_snprintf(names.pass, sizeof(names.pass), "%s/" PASS_FILE, names.folder);
	return names;
}

struct vm_names vm_names_of(const char *name)
{
	g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);

	key[KEY_DIGITS] = '\0';
	return vm_names_of_key(key);
}

/* What we do not understand here may be a protection that we would fail to give. */
static bool understand_metadata(xmlNode *metadata, GError **error)
{
	g_autofree char *version = xml_get(metadata, "version");
	xmlNode *stranger =
		xml_find(metadata, "zebram:*[not(self::zebram:guard or self::zebram:undo)]");
	const xmlChar *unknown = stranger ? stranger->name : NULL;

	if (g_strcmp0(version, VM_METADATA_VERSION) != 0)
		return refuse(
			error,
			"its ZebRAM metadata has version '%s', and this zebram reads version " VM_METADATA_VERSION
			"; upgrade zebram",
			version ?: "");
	for (const xmlAttr *attribute = metadata->properties; attribute;
	     attribute = attribute->next)
		if (!xmlStrEqual(attribute->name, BAD_CAST "version") &&
		    !vm_settings_know((const char *)attribute->name))
			unknown = attribute->name;
	if (unknown)
		return refuse(
			error,
			"its ZebRAM metadata asks for '%s', which this zebram does not know; upgrade zebram, or remove it",
			unknown);
	return true;
}

static bool read_metadata(struct vm *vm, GError **error)
{
	g_autoptr(GPtrArray) ours = xml_select(vm->root, "metadata/zebram:*");

	if (!ours->len)
		return true;
	vm->metadata = xml_find(vm->root, VM_METADATA_PATH);
	if (!vm->metadata || ours->len > 1)
		return bad_input(
			error,
			"<metadata> has ZebRAM elements other than one <zebram:vm>; remove them");
	return understand_metadata(vm->metadata, error) &&
	       vm_settings_resolve(&vm->settings, NULL, vm->metadata, error);
}

static bool read_root(struct vm *vm, GError **error)
{
	vm->root = xmlDocGetRootElement(vm->doc);
	if (!xml_find(vm->root, "self::domain"))
		return bad_input(
			error, "<%s> is not libvirt's <domain>; give the output of 'virsh dumpxml'",
			vm->root->name);
	vm->name = xml_get(xml_find(vm->root, "name"), NULL);
	if (!vm->name || !*vm->name)
		return bad_input(error, "the domain has no <name>; give it one");
	vm->names = vm_names_of(vm->name);
	return read_metadata(vm, error);
}

struct vm *vm_parse(const char *text, GError **error)
{
	struct vm *vm = g_new0(struct vm, 1);

	vm->doc = xml_parse(text, error);
	if (vm->doc && read_root(vm, error))
		return vm;
	vm_free(vm);
	return NULL;
}

void vm_free(struct vm *vm)
{
	xmlFreeDoc(vm->doc);
	g_free(vm->name);
	g_free(vm);
}

struct vm_names vm_names_in_xml(const struct vm *vm)
{
	xmlNode *entry = xml_find(vm->root, "sysinfo/entry[@name='" MANIFEST_FW_CFG_NAME "']");
	g_autofree char *file = xml_get(entry, "file");
	char key[KEY_DIGITS + 1] = "";

	if (file && sscanf(file, VM_FOLDERS "/%" G_STRINGIFY(KEY_DIGITS) "[0-9a-f]", key) == 1)
		return vm_names_of_key(key);
	return vm->names;
}

bool vm_has_rows(const struct vm *vm)
{
	return vm->settings.policy != VM_POLICY_NONE;
}

/*
 * Some of our edits are needed by what a user may add later, and must then outlive an undo. The
 * journal notes how many such users the VM had before, so that an undo alone changes nothing.
 */
static const struct need {
	const char *attribute;
	const char *users;   /* from <domain> */
	const char *entries; /* from the journal */
} needs[] = {
	{ "sharers",
	  "devices/*[@type='vhostuser' or @type='vhostvdpa' or driver/@type='virtiofs'"
	  " or driver/@name='vhostuser'] | qemu:commandline/qemu:arg[contains(@value, 'vhost-user')]",
	  "*[@at='memoryBacking/access' or @attribute='memAccess' or @attribute='access']" },
	{ "acpi-users", GUEST_UEFI " | maxMemory | pm/*[@enabled='yes']",
	  "*[@at='features/acpi']" },
};

static unsigned int count_users(const struct vm *vm, const struct need *need)
{
	g_autoptr(GPtrArray) users = xml_select(vm->root, need->users);

	return users->len;
}

static void note_users(struct vm *vm, const struct need *need)
{
	unsigned int count = count_users(vm, need);
	g_autofree char *text = g_strdup_printf("%u", count);

	if (count)
		xml_set(vm->journal, need->attribute, text);
}

static void keep_if_needed(const struct vm *vm, xmlNode *journal, const struct need *need)
{
	g_autoptr(GPtrArray) entries = xml_select(journal, need->entries);

	if (count_users(vm, need) <= xml_get_number(journal, need->attribute))
		return;
	for (unsigned int i = 0; i < entries->len; i++)
		xmlFreeNode(xml_detach(entries->pdata[i]));
}

void vm_add_metadata(struct vm *vm)
{
	xmlNode *found = xml_find(vm->root, "metadata");
	xmlNode *container = found ?: order_add(vm->root, "metadata");

	vm->metadata = xml_append(container, "vm");
	xmlSetNs(vm->metadata,
		 xmlNewNs(vm->metadata, BAD_CAST XML_ZEBRAM_NAMESPACE, BAD_CAST "zebram"));
	xml_set(vm->metadata, "version", VM_METADATA_VERSION);
	vm_settings_store(&vm->settings, vm->metadata);
	vm->journal = xml_append(vm->metadata, "undo");
	for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
		note_users(vm, &needs[i]);
	if (!found)
		journal_opened(vm->journal, container);
}

bool vm_undo(struct vm *vm, GError **error)
{
	xmlNode *journal;
	bool undone;

	if (!vm->metadata)
		return true;
	journal = xml_find(vm->metadata, "zebram:undo");
	for (size_t i = 0; journal && i < G_N_ELEMENTS(needs); i++)
		keep_if_needed(vm, journal, &needs[i]);
	xml_detach(vm->metadata);
	undone = !journal || journal_undo(journal, vm->root, error);
	g_clear_pointer(&vm->metadata, xmlFreeNode);
	return undone;
}
