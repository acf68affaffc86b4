// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "core/size.h"
#include "libvirt/feature.h"
#include "libvirt/guest.h"
#include "libvirt/harden.h"
#include "libvirt/memory.h"
#include "libvirt/rules.h"
#include "pool/capacity.h"

bool harden_verify(const struct vm *vm, GError **error)
{
	uint64_t bytes;

	if (!rules_enforce(vm, error) || !memory_total(vm, &bytes, error))
		return false;
	return features_verify(vm, error);
}

/* Only the default gives way. What the user has asked for, now or earlier, stays. */
static void choose_swap(struct vm *vm, const struct vm *old, const struct choices *choices,
			GPtrArray *notes)
{
	const char *obstacle;

	if (vm->settings.swap != VM_SWAP_GUEST || choices_have(choices, "swap"))
		return;
	if (xml_find(old->root, VM_METADATA_PATH "[@swap]"))
		return;
	obstacle = guard_obstacle(vm);
	if (!obstacle)
		return;
	vm->settings.swap = VM_SWAP_NONE;
	g_ptr_array_add(
		notes,
		g_strdup_printf(
			"%s; chose --swap none, which leaves the guard rows unused; --swap host offers them as a disk",
			obstacle));
}

/* A VM that has swap keeps its size, because it may have been saved with pages there. */
static void choose_swap_size(struct vm *vm, const struct vm *old, const struct choices *choices)
{
	if (vm->settings.swap == VM_SWAP_NONE)
		vm->settings.swap_size = 0;
	else if (old->settings.swap == VM_SWAP_NONE && !choices_have(choices, "swap-size"))
		vm->settings.swap_size = VM_SWAP_SIZE_PORTABLE;
}

static bool rebuild(struct vm *vm, const struct vm *old, const struct choices *choices,
		    GPtrArray *notes, GError **error)
{
	if (!vm_undo(vm, error) || !rules_admit(vm, error))
		return false;
	choose_swap(vm, old, choices, notes);
	choose_swap_size(vm, old, choices);
	vm_add_metadata(vm);
	rules_rewrite(vm, notes);
	return features_add(vm, old, error);
}

/*
 * XML that needs nothing is left as it is, in whatever form libvirt has given it. A setting
 * that adds no element is changed in place, so that the XML of a saved VM still fits its image.
 */
static bool update_in_place(struct vm *vm, const struct vm *old, GPtrArray *notes)
{
	struct vm_settings expected = old->settings;

	expected.allow_uncovered = vm->settings.allow_uncovered;
	expected.table_factor = vm->settings.table_factor;
	if (!old->metadata || memcmp(&expected, &vm->settings, sizeof(expected)) != 0)
		return false;
	if (!harden_verify(vm, NULL) || !guard_is_current(vm))
		return false;
	if (!g_str_equal(vm_names_in_xml(vm).key, vm->names.key))
		return false;
	if (memcmp(&old->settings, &vm->settings, sizeof(expected)) != 0)
		vm_settings_store(&vm->settings, vm->metadata);
	vm->journal = xml_find(vm->metadata, "zebram:undo");
	if (vm->journal)
		rules_rewrite_in_place(vm, notes);
	return true;
}

#define OVERHEAD ", plus firmware, page tables and fences; ask 'zebram pool --fits FILE'"

static char *describe_cost(const struct vm_settings *settings, uint64_t safe_bytes)
{
	if (settings->policy == VM_POLICY_NONE)
		return g_strdup("with --policy none its RAM lies in ordinary rows, without fences");
	if (settings->policy == VM_POLICY_FENCED)
		return g_strdup_printf("%s of RAM takes as much of the pool" OVERHEAD,
				       human(safe_bytes));
	return g_strdup_printf(
		"%s of safe RAM takes about %s of the pool with its guard rows" OVERHEAD,
		human(safe_bytes), human(capacity_striped_bytes(safe_bytes, settings->guard_rows)));
}

/* Reads @text as the hook will, so that we never print what it, or --undo, would refuse. */
static bool review(const char *text, GPtrArray *notes, GError **error)
{
	g_autoptr(vm_t) vm = NULL;
	uint64_t safe_bytes;

	if (strlen(text) > XML_MAX_BYTES)
		return bad_input(error, "larger than the limit of %s once hardened; shorten it",
				 human(XML_MAX_BYTES));
	vm = vm_parse(text, error);
	if (!vm || !harden_verify(vm, error) || !memory_total(vm, &safe_bytes, error))
		return false;
	rules_list_uncovered(vm, notes);
	g_ptr_array_add(notes, describe_cost(&vm->settings, safe_bytes));
	features_note(vm, notes);
	guard_review(vm, notes);
	if (vm->settings.swap == VM_SWAP_HOST && guest_is_windows(vm))
		g_ptr_array_add(
			notes,
			g_strdup(
				"--swap host adds an ivshmem device, which Windows' driver and Looking Glass may take for theirs; give your own <shmem> the lower PCI address"));
	return true;
}

static char *transform(const char *text, const struct choices *choices, GPtrArray *notes,
		       GError **error)
{
	g_autoptr(vm_t) old = vm_parse(text, error);
	g_autoptr(vm_t) vm = old ? vm_parse(text, error) : NULL;

	if (!vm || !vm_settings_resolve(&vm->settings, choices, old->metadata, error))
		return NULL;
	if (!update_in_place(vm, old, notes) && !rebuild(vm, old, choices, notes, error))
		return NULL;
	if (vm->journal)
		features_adjust(vm, notes);
	return xml_print(vm->doc);
}

char *harden_apply(const char *text, const struct choices *choices, GPtrArray *notes,
		   GError **error)
{
	g_autofree char *hardened = transform(text, choices, notes, error);

	if (!hardened || !review(hardened, notes, error))
		return NULL;
	return g_steal_pointer(&hardened);
}

char *harden_undo(const char *text, GError **error)
{
	g_autoptr(vm_t) vm = vm_parse(text, error);

	return vm && vm_undo(vm, error) ? xml_print(vm->doc) : NULL;
}
