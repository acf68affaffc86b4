// SPDX-License-Identifier: GPL-2.0-or-later
#include <pwd.h>
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/report.h"
#include "core/json.h"
#include "core/size.h"
#include "flips/handover.h"
#include "pool/domain.h"
#include "pool/snapshot.h"

static void region_json(json_object *entry, const struct region *region, bool extents)
{
	json_set_text(entry, "name", region->name);
	json_set_text(entry, "kind", region->kind == ZEBRAM_KIND_SAFE ? "safe" : "guard");
	json_set_number(entry, "bytes", region->bytes);
	json_set_number(entry, "file_bytes", region->file_bytes);
	json_set_bool(entry, "huge_pages", region->huge);
	if (extents)
		extents_json(entry, "extents", &region->extents);
}

static void domain_json(json_object *entry, const struct domain *domain, bool extents)
{
	json_object *regions;

	json_set_text(entry, "name", domain->name);
	json_set_text(entry, "vm", domain->label.vm);
	json_set_text(entry, "policy", layout_policy_name(domain->label.policy));
	json_set_number(entry, "guard_rows", domain->label.guard_rows);
	json_set_number(entry, "fence_rows", domain->label.fence_rows);
	json_set_text(entry, "map_identity", domain->label.map);
	json_set_bool(entry, "dying", domain->dying);
	json_set_bool(entry, "filling", domain->filling);
	json_set_number(entry, "open_files", domain->open_files);
	json_set_number(entry, "safe_bytes", domain->safe_bytes);
	json_set_number(entry, "guard_bytes", domain->guard_bytes);
	json_set_number(entry, "table_pages", domain->table_pages);
	json_set_number(entry, "table_quota_pages", domain->table_quota);
	regions = json_set_array(entry, "regions");
	for (unsigned int i = 0; i < domain->regions->len; i++)
		region_json(json_append_object(regions), domain->regions->pdata[i], extents);
}

static void list_json(json_object *list, const GPtrArray *domains, bool extents)
{
	for (unsigned int i = 0; i < domains->len; i++)
		domain_json(json_append_object(list), domains->pdata[i], extents);
}

static void print_json(const struct snapshot *snapshot, bool extents)
{
	g_autoptr(json_object) report = json_object_new_object();

	list_json(json_set_array(report, "domains"), snapshot->domains, extents);
	list_json(json_set_array(report, "table_stores"), snapshot->stores, extents);
	json_print(report);
}

#define ROW_FORMAT "%-36s %-6s %-6s %10s %10s  %s\n"

static void print_rows(const GPtrArray *domains, const char *without_vm)
{
	for (unsigned int i = 0; i < domains->len; i++) {
		const struct domain *domain = domains->pdata[i];

		printf(ROW_FORMAT, domain->name, domain_state(domain, "in use"),
		       layout_policy_name(domain->label.policy), human(domain->safe_bytes),
		       human(domain->guard_bytes), domain->label.vm ?: without_vm);
	}
}

static void print_text(const struct snapshot *snapshot)
{
	printf(ROW_FORMAT, "NAME", "STATE", "POLICY", "SAFE", "GUARD", "VM");
	print_rows(snapshot->domains, "-");
	print_rows(snapshot->stores, "(table pages)");
}

static bool cmd_domain_list(int argc, char **argv, GError **error)
{
	gboolean json = false, extents = false;
	const GOptionEntry options[] = {
		JSON_OPTION(&json),
		{ "extents", 0, 0, G_OPTION_ARG_NONE, &extents,
		  "Print JSON with each region's addresses", NULL },
		{ 0 },
	};
	g_autoptr(Snapshot) snapshot = NULL;

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	snapshot = snapshot_take(error);
	if (!snapshot)
		return false;
	if (json || extents)
		print_json(snapshot, extents);
	else
		print_text(snapshot);
	return true;
}

DEFINE_COMMAND(cmd_domain_list, .name = "domain list", .summary = "List the pool's domains");

static bool cmd_domain(int argc, char **argv, GError **error)
{
	return cmd_domain_list(argc, argv, error);
}

DEFINE_COMMAND(cmd_domain, .name = "domain", .summary = "The same as 'domain list'");

static bool parse_sizes(const char *size, const char *guard_size, struct domain_request *request,
			struct domain_file *ram, GError **error)
{
	if (!size)
		return bad_input(error, "no size; give the guest's RAM with --size");
	if (!size_parse("--size", size, &ram->bytes, error))
		return false;
	if (ram->bytes % MIB)
		return bad_input(error, "--size: QEMU takes whole MiB, not '%s'; round it up",
				 size);
	request->guard_bytes = request->policy == LAYOUT_ZEBRA ? ram->bytes : 0;
	return !guard_size || size_parse("--guard-size", guard_size, &request->guard_bytes, error);
}

static bool parse_slot(const char *text, unsigned int *slot, GError **error)
{
	const char *digits = text;
	guint64 number;

	if (!g_ascii_strncasecmp(text, "0x", 2))
		digits += 2;
	/* Slot 0 is the host bridge's on every machine. */
	if (!g_ascii_string_to_unsigned(digits, 16, 1, 0x1f, &number, NULL))
		return bad_input(
			error, "--guard-slot: '%s' is not a PCI slot; give 1 to 1f, in hexadecimal",
			text);
	*slot = number;
	return true;
}

static bool parse_user(const char *user, uid_t *uid, gid_t *gid, GError **error)
{
	const struct passwd *entry = getpwnam(user);

	if (!entry)
		return bad_input(
			error, "--user: there is no user '%s'; name the one that runs QEMU", user);
	*uid = entry->pw_uid;
	*gid = entry->pw_gid;
	return true;
}

static void print_arguments(char **arguments, bool json)
{
	g_autoptr(json_object) report = json_object_new_object();
	json_object *list = json_set_array(report, "qemu_arguments");
	g_autofree char *line = g_strjoinv(" ", arguments);

	for (; *arguments; arguments++)
		json_append_text(list, *arguments);
	json_set_text(json_set_object(report, "qemu_environment"), "LD_PRELOAD",
		      ZEBRAM_COVER_LIBRARY);
	if (json)
		json_print(report);
	else
		puts(line);
}

static bool cmd_domain_create(int argc, char **argv, GError **error)
{
	g_autofree char *size = NULL, *guard_size = NULL, *aux_size = NULL;
	g_autofree char *policy = NULL, *user = NULL, *slot = NULL;
	int guard_rows = LAYOUT_DEFAULT_GUARD_ROWS, fence_rows = LAYOUT_DEFAULT_FENCE_ROWS;
	struct domain_file files[] = {
		{ "pc.ram", 0, ZEBRAM_ANY_NODE, ZEBRAM_REGION_GUEST },
		{ ZEBRAM_AUX_FILE, 0, ZEBRAM_ANY_NODE, ZEBRAM_REGION_AUX },
	};
	struct domain_file *ram = &files[0], *aux = &files[1];
	int table_factor = 1;
	struct domain_request request = { .policy = LAYOUT_ZEBRA, .files = files, .nr_files = 2 };
	gboolean json = false, allow_uncovered = false, no_vmgenid = false, only_print = false;
	const GOptionEntry options[] = {
		{ "size", 0, 0, G_OPTION_ARG_FILENAME, &size, "The guest's RAM", "SIZE" },
		{ "policy", 0, 0, G_OPTION_ARG_FILENAME, &policy, "zebra (default) or fenced",
		  "POLICY" },
		{ "guard-size", 0, 0, G_OPTION_ARG_FILENAME, &guard_size,
		  "How much of the guard rows the guest can swap to (default: as --size; 0: none)",
		  "SIZE" },
		{ "aux-size", 0, 0, G_OPTION_ARG_FILENAME, &aux_size,
		  "Safe rows for firmware, ROMs and video RAM (default 64M; 32M below 512M of RAM)",
		  "SIZE" },
		{ "allow-uncovered", 0, 0, G_OPTION_ARG_NONE, &allow_uncovered,
		  "Let QEMU have memory outside the domain, which the guest can hammer", NULL },
		{ "table-quota", 0, 0, G_OPTION_ARG_INT, &table_factor,
		  "Allow KVM N times the usual number of table pages (default 1)", "N" },
		{ "guard-rows", 0, 0, G_OPTION_ARG_INT, &guard_rows,
		  "Rows between safe rows (default 1)", "N" },
		{ "fence-rows", 0, 0, G_OPTION_ARG_INT, &fence_rows,
		  "Rows around the domain (default 8)", "N" },
		{ "node", 0, 0, G_OPTION_ARG_INT, &ram->node, "The host's NUMA node (default: any)",
		  "N" },
		{ "user", 0, 0, G_OPTION_ARG_FILENAME, &user, "Who runs QEMU (default root)",
		  "USER" },
		{ "guard-slot", 0, 0, G_OPTION_ARG_FILENAME, &slot,
		  "The guard device's PCI slot, in hexadecimal (default 1e)", "SLOT" },
		{ "no-vmgenid", 0, 0, G_OPTION_ARG_NONE, &no_vmgenid,
		  "Leave out the vmgenid device, because the VM has one already", NULL },
		{ "arguments-only", 0, 0, G_OPTION_ARG_NONE, &only_print,
		  "Print QEMU's arguments, and create nothing", NULL },
		JSON_OPTION(&json),
		{ 0 },
	};
	struct standalone standalone = { .guard_slot = STANDALONE_DEFAULT_SLOT };
	g_auto(GStrv) arguments = NULL;

	if (!command_options(&argc, &argv, options, 1, error))
		return false;
	if (argc < 2)
		return bad_input(error, "no name; run 'zebram domain create NAME --size SIZE'");
	if ((policy && !label_parse_policy("--policy", policy, &request.policy, error)) ||
	    !parse_sizes(size, guard_size, &request, ram, error) ||
	    (aux_size && !size_parse("--aux-size", aux_size, &aux->bytes, error)) ||
	    !command_check_number("--table-quota", table_factor, 1, 64, error) ||
	    !command_check_number("--guard-rows", guard_rows, 1, LAYOUT_MAX_DISTANCE, error) ||
	    !command_check_number("--fence-rows", fence_rows, 1, LAYOUT_MAX_DISTANCE, error) ||
	    !command_check_number("--node", ram->node, ZEBRAM_ANY_NODE, INT16_MAX, error) ||
	    (slot && !parse_slot(slot, &standalone.guard_slot, error)) ||
	    (user && !parse_user(user, &standalone.uid, &standalone.gid, error)))
		return false;
	if (!aux_size)
		aux->bytes = domain_aux_bytes(ram->bytes, DOMAIN_DEFAULT_AUX_BYTES);
	standalone.no_vmgenid = no_vmgenid;
	aux->node = ram->node;
	request.name = argv[1];
	request.inspect = handover_before_create;
	request.allow_uncovered = allow_uncovered;
	request.table_factor = table_factor;
	request.guard_rows = guard_rows;
	request.fence_rows = fence_rows;
	if (!domain_check_request(&request, error))
		return false;
	if (!only_print && !standalone_create(&request, &standalone, error))
		return false;
	arguments = standalone_arguments(&request, &standalone);
	print_arguments(arguments, json);
	if (!json && !only_print)
		notice("run QEMU with these arguments, and with LD_PRELOAD=" ZEBRAM_COVER_LIBRARY);
	return true;
}

DEFINE_COMMAND(cmd_domain_create, .name = "domain create", .arguments = "NAME",
	       .summary = "Create a domain without libvirt, and print QEMU's arguments");

static bool cmd_domain_destroy(int argc, char **argv, GError **error)
{
	g_autoptr(Snapshot) before = NULL;
	const struct domain *domain;

	if (!command_options(&argc, &argv, NULL, 1, error))
		return false;
	if (argc < 2)
		return bad_input(error, "no name; take one from 'zebram domain list'");
	/* Only for the notices: a domain whose label is unreadable must go too. */
	before = snapshot_take(NULL);
	handover_before_destroy(argv[1]);
	if (!standalone_destroy(argv[1], error))
		return false;
	domain = before ? snapshot_find(before, argv[1]) : NULL;
	if (before && !snapshot_name_is_taken(before, argv[1]))
		notice("there was no domain %s; see 'zebram domain list'", argv[1]);
	else if (domain && domain->open_files)
		notice("domain %s is in use, and keeps its rows until its users end", argv[1]);
	return true;
}

DEFINE_COMMAND(cmd_domain_destroy, .name = "domain destroy", .arguments = "NAME",
	       .summary = "Destroy a domain; its rows return when nothing uses them");
