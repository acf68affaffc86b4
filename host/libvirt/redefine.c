// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/mman.h>

#include "core/file.h"
#include "libvirt/defined.h"
#include "libvirt/harden.h"
#include "libvirt/redefine.h"
#include "libvirt/reverts.h"

#define MANAGED_SAVES "/var/lib/libvirt/qemu/save"

/* What virsh prints for @command, which ends with NULL. */
static char *virsh(const char *const *command, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *output = NULL, *complaint = NULL;
	g_autoptr(GError) cause = NULL;
	g_auto(GStrv) arguments = NULL;
	int status;

	g_strv_builder_add_many(builder, "virsh", "--quiet", "--connect=qemu:///system", NULL);
	g_strv_builder_addv(builder, (const char **)command);
	arguments = g_strv_builder_end(builder);
	if (!g_spawn_sync(NULL, arguments, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output,
			  &complaint, &status, &cause)) {
		(void)refuse(error, "%s; install libvirt-clients", cause->message);
		return NULL;
	}
	if (status) {
		(void)refuse(error, "virsh %s: %s; see 'virsh list --all'", command[0],
			     g_strdelimit(g_strstrip(complaint), "\n", ' '));
		return NULL;
	}
	return g_steal_pointer(&output);
}

/* The file has no name, and only our own user can reach it through /proc. */
static bool define(const char *xml, GError **error)
{
	AUTO_CLOSE int file = memfd_create("zebram-definition", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), file);
	g_autofree char *output = NULL;

	if (file < 0 || write(file, xml, strlen(xml)) != (ssize_t)strlen(xml))
		return file_failed("memfd", "free some memory", error);
	output = virsh((const char *[]){ "define", path, NULL }, error);
	return output;
}

/* Our output differs from libvirt's in its quotes, so we compare with our own printing. */
static bool is_same(const char *before, const char *after)
{
	g_autoptr(xmlDoc) doc = xml_parse(before, NULL);
	g_autofree char *printed = xml_print(doc);

	return g_str_equal(printed, after);
}

bool redefine_vm(const char *name, const struct choices *choices, GPtrArray *notes,
		 struct redefinition *result, GError **error)
{
	const char *dump[] = { "dumpxml", "--inactive", "--security-info", "--domain", name, NULL };
	g_autofree char *image = g_strdup_printf(MANAGED_SAVES "/%s.save", name);
	g_autofree char *before = NULL, *after = NULL;
	g_autoptr(vm_t) defined = defined_read(name);

	/* Defining a transient VM would make it outlive its run, which nobody has asked for. */
	if (!defined)
		return refuse(error, "no such VM is defined; see 'virsh list --all --persistent'");
	before = virsh(dump, error);
	if (!before)
		return false;
	if (choices)
		after = harden_apply(before, choices, notes, error);
	else
		after = harden_undo(before, error);
	if (!after)
		return false;
	result->changed = !is_same(before, after);
	if (result->changed && !define(after, error))
		return false;
	reverts_expect(after);
	result->needs_restart = defined_differs(name);
	result->has_saved_state = g_file_test(image, G_FILE_TEST_EXISTS);
	return true;
}
