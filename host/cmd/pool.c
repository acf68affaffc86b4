// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cmd/capacity.h"
#include "cmd/command.h"
#include "cmd/report.h"
#include "core/file.h"
#include "core/json.h"
#include "core/size.h"
#include "libvirt/adopt.h"
#include "libvirt/feature.h"
#include "libvirt/harden.h"
#include "map/load.h"
#include "pool/reserve.h"
#include "pool/snapshot.h"

struct config_options {
	char *path;
	struct config_changes changes;
	gboolean json;
};

typedef struct config_options ConfigOptions;

static void config_options_clear(struct config_options *options)
{
	g_free(options->path);
	g_free(options->changes.map);
	g_free(options->changes.size);
	g_free(options->changes.unhardened);
	g_strfreev(options->changes.ranges);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ConfigOptions, config_options_clear)

/* Parses the options that "reserve" and "config" share, and @own unless it is empty. */
static struct config *configure(int argc, char **argv, struct config_options *given,
				GOptionEntry own, GError **error)
{
	const GOptionEntry options[] = {
		MAP_OPTION(&given->changes.map),
		{ "size", 0, 0, G_OPTION_ARG_FILENAME, &given->changes.size,
		  "The size of the whole pool", "SIZE" },
		{ "range", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given->changes.ranges,
		  "Or its physical addresses; may repeat", "START-END" },
		{ "virtual-rows", 0, 0, G_OPTION_ARG_NONE, &given->changes.virtual_rows,
		  "For experiments inside a VM: accept rows that are not DRAM's", NULL },
		{ "unhardened", 0, 0, G_OPTION_ARG_FILENAME, &given->changes.unhardened,
		  "What becomes of a VM that is not hardened", "allow|refuse|fence" },
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &given->path, "In place of " CONFIG_PATH,
		  "FILE" },
		JSON_OPTION(&given->json),
		own,
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 0, error))
		return NULL;
	if (!given->path)
		given->path = g_strdup(CONFIG_PATH);
	return config_load_changed(given->path, &given->changes, error);
}

static void print_json(json_object *report, const struct snapshot *snapshot,
		       const struct plan_accounts *accounts)
{
	json_object *extents;

	json_set_number(report, "pool_bytes", snapshot->pool_bytes);
	json_set_number(report, "safe_bytes", snapshot->safe_bytes);
	json_set_number(report, "guard_bytes", snapshot->guard_bytes);
	json_set_number(report, "table_bytes", snapshot->table_bytes);
	json_set_number(report, "unowned_bytes", snapshot->unowned_bytes);
	if (accounts) {
		json_set_number(report, "fence_bytes", accounts->fence);
		json_set_number(report, "edge_bytes", accounts->edge);
		json_set_number(report, "free_bytes", accounts->free);
	}
	json_set_number(report, "domains", snapshot->domains->len);
	extents = json_set_array(report, "extents");
	for (unsigned int i = 0; i < snapshot->pool->len; i++) {
		const struct zebram_pool_extent *extent =
			&g_array_index(snapshot->pool, struct zebram_pool_extent, i);
		json_object *entry = json_append_object(extents);

		json_set_number(entry, "start", extent->start);
		json_set_number(entry, "bytes", extent->bytes);
		json_set_number(entry, "node", extent->node);
	}
	json_print(report);
}

static void print_text(const struct snapshot *snapshot, const struct plan_accounts *accounts)
{
	if (!snapshot->pool_bytes) {
		puts("No pool is reserved; run 'zebram pool reserve'.");
		return;
	}
	printf("pool     %10s\n", human(snapshot->pool_bytes));
	printf("safe     %10s  the VMs' RAM and firmware\n", human(snapshot->safe_bytes));
	printf("guard    %10s  the VMs' guard rows, swap included\n", human(snapshot->guard_bytes));
	printf("tables   %10s  KVM's table pages, with their guard rows\n",
	       human(snapshot->table_bytes));
	if (accounts) {
		printf("fence    %10s  around domains\n", human(accounts->fence));
		printf("edge     %10s  next to the host's memory\n", human(accounts->edge));
		printf("free     %10s  for further VMs, with their guard rows and fences\n",
		       human(accounts->free));
	} else {
		printf("unowned  %10s\n", human(snapshot->unowned_bytes));
	}
	printf("\n%-29s %10s  NODE\n", "RANGE", "SIZE");
	for (unsigned int i = 0; i < snapshot->pool->len; i++) {
		const struct zebram_pool_extent *extent =
			&g_array_index(snapshot->pool, struct zebram_pool_extent, i);

		printf("%#014llx-%#014llx %10s  %d\n", extent->start, extent->start + extent->bytes,
		       human(extent->bytes), extent->node);
	}
}

/* The pool's fields are added to @report, which is NULL for text. */
static bool show(json_object *report, GError **error)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(error);
	g_autoptr(Config) config = config_load(NULL, NULL);
	struct plan_accounts accounts, *known = NULL;

	if (!snapshot)
		return false;
	if (snapshot_account(snapshot, config, &accounts))
		known = &accounts;
	if (report)
		print_json(report, snapshot, known);
	else
		print_text(snapshot, known);
	return true;
}

/* The VM as it would start: hardened, or fenced by the host's policy. */
static struct vm *load_protected(const char *path, GError **error)
{
	g_autoptr(GString) xml = file_read_text(path, XML_MAX_BYTES, error);
	struct unhardened_policy policy;
	g_autoptr(vm_t) vm = NULL;

	if (!xml)
		return NULL;
	vm = vm_parse(xml->str, error);
	if (!vm) {
		g_prefix_error(error, "%s: ", file_title(path));
		return NULL;
	}
	if (vm->metadata)
		return g_steal_pointer(&vm);
	if (!config_read_unhardened(&policy, error))
		return NULL;
	if (policy.action != UNHARDENED_FENCE) {
		(void)bad_input(error, "%s: not hardened; pass it through 'zebram harden' first",
				file_title(path));
		return NULL;
	}
	vm_adopt(vm, &policy);
	return g_steal_pointer(&vm);
}

static void print_fits_json(const struct vm *vm, const GError *cause)
{
	g_autoptr(json_object) report = json_object_new_object();

	json_set_text(report, "vm", vm->name);
	json_set_bool(report, "fits", !cause);
	json_set_text(report, "cause", cause ? cause->message : NULL);
	json_print(report);
}

/* Plans the XML in @path as the hook would, and prints the answer. No is a refusal. */
static bool fits_report(const char *path, bool json, GError **error)
{
	g_autoptr(vm_t) vm = load_protected(path, error);
	GError *cause = NULL;
	bool fits;

	if (!vm)
		return false;
	fits = harden_verify(vm, &cause) && vm_rehearse_domain(vm, &cause);
	if (json)
		print_fits_json(vm, cause);
	else if (fits)
		printf("%s fits.\n", vm->name);
	if (!fits)
		g_propagate_prefixed_error(error, cause, "VM '%s': ", vm->name);
	return fits;
}

static bool cmd_pool_show(int argc, char **argv, GError **error)
{
	g_auto(CapacityOptions) capacity = { 0 };
	g_autoptr(json_object) report = json_object_new_object();
	g_autofree char *xml = NULL;
	gboolean json = false;
	const GOptionEntry options[] = {
		{ "fits", 0, 0, G_OPTION_ARG_FILENAME, &xml,
		  "Say whether this VM would start now, or again if it runs ('-': standard input)",
		  "FILE" },
		CAPACITY_OPTIONS(&capacity),
		JSON_OPTION(&json),
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	if (xml && capacity.size)
		return bad_input(error, "both --fits and --capacity are given; ask one at a time");
	if (capacity.size)
		return capacity_report(&capacity, json, error);
	if (capacity_describes_vm(&capacity))
		return bad_input(error,
				 "these options describe the VMs of --capacity; add its SIZE");
	if (xml)
		return fits_report(xml, json, error);
	return show(json ? report : NULL, error);
}

DEFINE_COMMAND(cmd_pool_show, .name = "pool show", .summary = "Show the pool and how it is used");

static bool cmd_pool(int argc, char **argv, GError **error)
{
	return cmd_pool_show(argc, argv, error);
}

DEFINE_COMMAND(cmd_pool, .name = "pool", .summary = "The same as 'pool show'");

/* Configuration management looks for "changed:" and "no change:" on standard error. */
static bool save_config(const char *path, const struct config *config, bool *changed,
			GError **error)
{
	g_autofree char *text = config_format(config);
	g_autofree char *old = NULL;

	*changed = !g_file_get_contents(path, &old, NULL, NULL) || !g_str_equal(old, text);
	if (!config_save(path, config, error))
		return false;
	if (*changed)
		notice("changed: %s was written", path);
	else
		notice("no change: %s has these settings", path);
	return true;
}

static void announce(const struct pool_change *change)
{
	if (change->claimed_bytes)
		notice("changed: the pool has claimed %s", human(change->claimed_bytes));
	if (change->returned_bytes)
		notice("changed: the pool has given %s back", human(change->returned_bytes));
	if (!change->claimed_bytes && !change->returned_bytes)
		notice("no change: the pool is reserved already");
}

static bool cmd_pool_reserve(int argc, char **argv, GError **error)
{
	g_autoptr(json_object) report = json_object_new_object();
	g_auto(ConfigOptions) given = { 0 };
	gboolean save = false;
	const GOptionEntry option = {
		"save", 0, 0, G_OPTION_ARG_NONE, &save, "Then write the configuration", NULL
	};
	g_autoptr(Config) config = configure(argc, argv, &given, option, error);
	struct pool_change change;
	bool saved = false;

	if (!config || !pool_reserve(config, &change, error))
		return false;
	announce(&change);
	if (save && !save_config(given.path, config, &saved, error))
		return false;
	if (!save && config_has_changes(&given.changes))
		notice("starts and the next boot go by " CONFIG_PATH
		       "; add --save to put these settings there");
	json_set_bool(report, "changed", saved || change.claimed_bytes || change.returned_bytes);
	return show(given.json ? report : NULL, error);
}

DEFINE_COMMAND(cmd_pool_reserve, .name = "pool reserve",
	       .summary = "Grow or shrink the pool to what host.conf or the options describe");

static bool cmd_pool_release(int argc, char **argv, GError **error)
{
	return command_options(&argc, &argv, NULL, 0, error) && pool_release(error);
}

DEFINE_COMMAND(cmd_pool_release, .name = "pool release",
	       .summary = "Give the pool back to the host");

static void print_config_json(const struct config *config, bool changed)
{
	g_autoptr(json_object) report = json_object_new_object();

	json_set_text(report, "map", config->map_spec);
	json_set_text(report, "map_identity", config->map_identity);
	json_set_bool(report, "virtual_rows", config->virtual_rows);
	json_set_text(report, "unhardened", unhardened_action_name(&config->unhardened));
	json_set_number(report, "pool_bytes",
			config->pool_bytes ?: extent_list_bytes(&config->pool_ranges));
	extents_json(report, "pool_ranges", &config->pool_ranges);
	json_set_bool(report, "changed", changed);
	json_print(report);
}

/* Without root or the module there is no pool to compare with. */
static void warn_of_other_size(const struct config *config)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(NULL);

	if (!snapshot || !snapshot->pool_bytes || !config->pool_bytes)
		return;
	if (snapshot->pool_bytes / ZEBRAM_MIN_BLOCK != config->pool_bytes / ZEBRAM_MIN_BLOCK)
		notice("the pool has %s now, and will have %s after the next boot or 'zebram pool reserve'",
		       human(snapshot->pool_bytes), human(config->pool_bytes));
}

static bool cmd_pool_config(int argc, char **argv, GError **error)
{
	g_auto(ConfigOptions) given = { 0 };
	g_autoptr(Config) config = configure(argc, argv, &given, (GOptionEntry){ 0 }, error);
	g_autofree char *text = NULL;
	bool changed = false;

	if (!config)
		return false;
	/* Any other file may be meant for another machine. */
	if (g_str_equal(given.path, CONFIG_PATH) && !config_check_host(config, error))
		return false;
	if (config_has_changes(&given.changes) && !save_config(given.path, config, &changed, error))
		return false;
	if (g_str_equal(given.path, CONFIG_PATH))
		warn_of_other_size(config);
	text = config_format(config);
	if (given.json)
		print_config_json(config, changed);
	else
		fputs(text, stdout);
	return true;
}

DEFINE_COMMAND(cmd_pool_config, .name = "pool config",
	       .summary = "Check and show host.conf, or change it without claiming memory");
