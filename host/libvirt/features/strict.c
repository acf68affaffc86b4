// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * --strict: QEMU takes firmware, ROMs and video RAM from a file of the domain. Only a QEMU
 * with the "ram" series knows the property that says so, and any other refuses to start.
 */
#include "libvirt/feature.h"
#include "libvirt/journal.h"

#define OPTION "-machine"
#define COMMAND_LINE "qemu:commandline"
#define OUR_VALUES COMMAND_LINE "/qemu:arg[contains(@value, '" DOMAIN_AUX_PROPERTY "')]"
#define ASSIGNED "an assigned device's own memory is not protected"

/* Memory that QEMU does not allocate as a RAM block, and so cannot take from our file. */
static const struct {
	const char *match, *cause;
	bool filter_only;
} obstacles[] = {
	{ "devices/*[self::hostdev[@type='pci' or @type='mdev'] or self::interface[@type='vdpa']]",
	  ASSIGNED, false },
	/* A VM that the filter has accepted must start, whatever its network turns out to be. */
	{ "devices/*[self::interface[@type='hostdev'] or self::disk[@type='vhostvdpa']]", ASSIGNED,
	  true },
	{ "self::*[not(" COMMAND_LINE "/qemu:arg[contains(@value, 'ppi=off')])]/devices/tpm",
	  "a TPM's physical presence buffer lies in ordinary rows, unless QEMU is given ppi=off",
	  false },
};

static bool strict_wanted(const struct vm *vm)
{
	return vm->settings.patched_qemu;
}

/* Through the hook's link, since the directory's own name changes with each start. */
static char *our_value(const struct vm *vm)
{
	return g_strdup_printf(DOMAIN_AUX_PROPERTY "=%s/" ZEBRAM_AUX_FILE, vm->names.files);
}

/* The path to our option, which only the value after it tells from a user's. */
static char *path_to_option(const char *value)
{
	return g_strdup_printf(COMMAND_LINE "/qemu:arg[@value='" OPTION
					    "'][following-sibling::*[1]/@value='%s']",
			       value);
}

static bool admit(const struct vm *vm, bool in_filter, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(obstacles); i++) {
		const xmlNode *node = xml_find(vm->root, obstacles[i].match);

		if (node && (in_filter || !obstacles[i].filter_only))
			return refuse(error,
				      "line %ld: <%s>: %s; remove it, or do without --strict",
				      xmlGetLineNo(node), node->name, obstacles[i].cause);
	}
	return true;
}

static bool strict_add(struct vm *vm, const struct vm *old, GError **error)
{
	g_autofree char *value = our_value(vm), *option_path = path_to_option(value);
	g_autofree char *value_path = g_strdup_printf(COMMAND_LINE "/qemu:arg[@value='%s']", value);
	const xmlNode *taken = xml_find(vm->root, OUR_VALUES);
	xmlNode *line;

	if (taken)
		return refuse(error,
			      "line %ld: --strict sets " DOMAIN_AUX_PROPERTY
			      " itself; remove the argument",
			      xmlGetLineNo(taken));
	if (!admit(old, true, error))
		return false;
	line = journal_open_command_line(vm->journal, vm->root);
	xml_set(xml_append(line, "arg"), "value", OPTION);
	xml_set(xml_append(line, "arg"), "value", value);
	/* Undone last first: the option goes while its value still marks it. */
	journal_added_at(vm->journal, value_path);
	journal_added_at(vm->journal, option_path);
	return true;
}

static bool strict_verify(const struct vm *vm, GError **error)
{
	g_autofree char *value = our_value(vm), *path = path_to_option(value);
	g_autoptr(GPtrArray) values = xml_select(vm->root, OUR_VALUES);

	if (values->len != 1 || !xml_find(vm->root, path))
		return refuse(error, "it needs one argument " DOMAIN_AUX_PROPERTY
				     " for QEMU, ours; " VM_HARDEN_AGAIN);
	return admit(vm, false, error);
}

DEFINE_FEATURE(strict, .stage = STAGE_DEVICES, .wanted = strict_wanted, .add = strict_add,
	       .verify = strict_verify);
