// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Snapshots and saved images carry the XML that the VM had when they were made.
 *
 * If libvirt starts the VM from one, the definition on disk is still the hardened one when the
 * hook runs, so comparing the two is enough. A revert to an offline snapshot calls no hook and
 * replaces the definition, which then looks just as it does after "harden --undo". What tells
 * them apart is that every revert replaces a file in the VM's snapshot folder. So a hardened VM
 * with snapshots that are not hardened has a note of when that folder last changed.
 *
 * Notes are named by UUID, which a VM keeps when it is renamed. They are replaced atomically,
 * and need no lock.
 */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/file.h"
#include "libvirt/defined.h"
#include "libvirt/reverts.h"

/* hook.in and the package's postrm know this path too. */
#define NOTES "/var/lib/zebram/snapshots"
#define SNAPSHOTS "/var/lib/libvirt/qemu/snapshot"

/* A snapshot of a running VM has the definition beside the live XML. */
#define RESTORED_DEFINITION "(inactiveDomain | domain[not(../inactiveDomain)])"

struct snapshots {
	int64_t changed; /* the folder's mtime in nanoseconds, or 0 if there is no folder */
	int unhardened;	 /* how many of them restore a definition that is not hardened */
	bool current_is_hardened;
};

static void count_snapshot(const char *path, struct snapshots *snapshots)
{
	g_autofree char *text = file_read_value(path);
	g_autoptr(xmlDoc) doc = NULL;
	xmlNode *root = NULL;

	if (text)
		doc = xml_parse(text, NULL);
	if (doc)
		root = xmlDocGetRootElement(doc);
	if (!root || !xml_find(root, RESTORED_DEFINITION "/" VM_METADATA_PATH))
		snapshots->unhardened++;
	else if (xml_find(root, "active[. = '1']"))
		snapshots->current_is_hardened = true;
}

static struct snapshots read_snapshots(const struct vm *definition)
{
	g_autofree char *folder = g_build_filename(SNAPSHOTS, definition->name, NULL);
	g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
	struct snapshots snapshots = { 0 };
	struct stat status;
	const char *file;

	if (!files || stat(folder, &status))
		return snapshots;
	snapshots.changed = status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
	while ((file = g_dir_read_name(files))) {
		g_autofree char *path = g_build_filename(folder, file, NULL);

		if (g_str_has_suffix(file, ".xml"))
			count_snapshot(path, &snapshots);
	}
	return snapshots;
}

static char *uuid_of(const struct vm *vm)
{
	return xml_get(xml_find(vm->root, "uuid"), NULL);
}

/* libvirt writes a UUID into every definition, and always in the same form. */
static char *note_path(const struct vm *definition)
{
	g_autofree char *uuid = uuid_of(definition);

	if (!uuid || !g_uuid_string_is_valid(uuid))
		return NULL;
	return g_build_filename(NOTES, uuid, NULL);
}

static void drop_note(const struct vm *definition)
{
	g_autofree char *path = note_path(definition);

	if (path && unlink(path) && errno != ENOENT)
		notice("%s: %s; remove it by hand", path, g_strerror(errno));
}

/* A failure is only reported. Otherwise whoever can fill /var could keep VMs from starting. */
static void write_note(const struct vm *definition)
{
	struct snapshots snapshots = read_snapshots(definition);
	g_autofree char *path = note_path(definition);
	g_autofree char *text = NULL;
	g_autoptr(GError) error = NULL;

	if (!path || !snapshots.unhardened) {
		drop_note(definition);
		return;
	}
	text = g_strdup_printf("[snapshots]\nchanged=%" G_GINT64_FORMAT "\nunhardened=%d\n",
			       snapshots.changed, snapshots.unhardened);
	g_mkdir_with_parents(NOTES, 0755);
	if (!file_replace(path, text, strlen(text), &error))
		notice("a revert of '%s' may go unnoticed: %s", definition->name, error->message);
}

/* For a definition that is not hardened. Where a revert cannot be ruled out, there was one. */
static bool was_reverted(const struct vm *definition)
{
	g_autofree char *path = note_path(definition);
	g_autoptr(GKeyFile) note = g_key_file_new();
	struct snapshots now;

	if (!path || !g_key_file_load_from_file(note, path, G_KEY_FILE_NONE, NULL))
		return false;
	now = read_snapshots(definition);
	/* libvirt removes the folder only when it undefines the VM, so this is a new one. */
	if (!now.changed)
		return false;
	if (now.changed == g_key_file_get_int64(note, "snapshots", "changed", NULL))
		return false;
	/* Deleting the snapshot after a revert makes its parent current, whatever that holds. */
	if (now.unhardened < g_key_file_get_integer(note, "snapshots", "unhardened", NULL))
		return true;
	/* The current snapshot is the one that was last made or reverted to. */
	return !now.current_is_hardened;
}

static bool refuse_old_state(const char *name, GError **error)
{
	g_autofree char *word = g_shell_quote(name);

	g_set_error(
		error, ZEBRAM_ERROR, EXIT_REVERTED,
		"its definition is hardened, but this start would use XML that is not, as a saved image or a snapshot from before hardening has. "
		"To boot it protected, run: virsh dumpxml --inactive --security-info --domain %s | zebram harden | virsh define /dev/stdin; virsh start --force-boot --domain %s (which discards a managed save). "
		"To resume the old state unprotected, define it with 'zebram harden --undo' in place of 'zebram harden', and try again",
		word, word);
	return false;
}

static bool refuse_revert(const char *name, GError **error)
{
	g_autofree char *word = g_shell_quote(name);

	g_set_error(
		error, ZEBRAM_ERROR, EXIT_REVERTED,
		"it was hardened and no longer is, and its snapshots have changed since, as after a revert to one from before hardening. "
		"To protect it again, run: virsh dumpxml --inactive --security-info --domain %s | zebram harden | virsh define /dev/stdin (with its former options). "
		"To run it unprotected, do that as root with 'zebram harden --undo'",
		word);
	return false;
}

bool reverts_admit(const char *name, GError **error)
{
	g_autoptr(vm_t) definition = defined_read(name);

	if (!definition)
		return true;
	if (definition->metadata)
		return refuse_old_state(name, error);
	if (was_reverted(definition))
		return refuse_revert(name, error);
	drop_note(definition);
	return true;
}

void reverts_watch(const char *name)
{
	g_autoptr(vm_t) definition = defined_read(name);

	if (definition && definition->metadata)
		write_note(definition);
}

/* XML without a UUID can only be meant for the VM of its name. */
static bool is_same_vm(const struct vm *vm, const struct vm *definition)
{
	g_autofree char *given = uuid_of(vm);
	g_autofree char *defined = uuid_of(definition);

	if (!given)
		return true;
	return defined && !g_ascii_strcasecmp(g_strstrip(given), defined);
}

void reverts_expect(const char *xml)
{
	g_autoptr(vm_t) definition = NULL;
	g_autoptr(vm_t) vm = NULL;

	if (geteuid())
		return;
	vm = vm_parse(xml, NULL);
	if (!vm)
		return;
	definition = defined_read(vm->name);
	if (!definition || !is_same_vm(vm, definition))
		return;
	if (vm->metadata)
		write_note(definition);
	else
		drop_note(definition);
}

GPtrArray *reverted_vms(void)
{
	GPtrArray *names = defined_names_in(DEFINED_FOLDER);
	bool any_notes = g_file_test(NOTES, G_FILE_TEST_IS_DIR);

	for (unsigned int i = names->len; i--;) {
		g_autoptr(vm_t) definition = any_notes ? defined_read(names->pdata[i]) : NULL;

		if (!definition || definition->metadata || !was_reverted(definition))
			g_ptr_array_remove_index(names, i);
	}
	return names;
}
