// SPDX-License-Identifier: GPL-2.0-or-later
/* 'zebram pool nova': what OpenStack's scheduler must be told about this host. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/command.h"
#include "core/file.h"
#include "core/json.h"
#include "pool/capacity.h"

#define FIRST_LINE "# Written by 'zebram pool nova', which replaces this file.\n"
#define FENCED_TRAIT "CUSTOM_ZEBRAM_FENCED"
#define GUARD_ROWS_TRAIT "CUSTOM_ZEBRAM_GUARD_ROWS"

#define DEFAULT_SMALLEST_BYTES (2 * GIB)
/* Placement adds sizes up, and knows nothing of the scraps that starts and stops leave. */
#define DEFAULT_HEADROOM_PERCENT 10
/* Nova's own default for reserved_host_memory_mb. */
#define HOST_MIB 512

struct advice {
	const char *traits[3]; /* ends with NULL */
	uint64_t smallest_bytes;
	uint64_t host_mib;
	uint64_t pool_mib;
	uint64_t instances_mib; /* what Placement may hand out */
};

/* Placement subtracts the running instances itself, so we count in an empty pool. */
static bool advise_fenced(struct advice *advice, const struct snapshot *now,
			  const struct config *config, int headroom, GError **error)
{
	g_autoptr(Snapshot) empty = snapshot_new(now->pool);
	struct vm_shape shape = capacity_default_shape(LAYOUT_FENCED);
	unsigned int vms;

	advice->traits[0] = FENCED_TRAIT;
	if (config->unhardened.guard_rows) {
		advice->traits[1] = GUARD_ROWS_TRAIT;
		shape.policy = LAYOUT_ZEBRA;
		shape.guard_rows = config->unhardened.guard_rows;
		shape.no_swap = true;
	}
	/* Each VM pays for its own fences and firmware, so small ones use the pool worst. */
	shape.ram_bytes = advice->smallest_bytes;
	if (!capacity_count(empty, config, &shape, &vms, error))
		return false;
	if (!vms)
		return refuse(
			error,
			"the pool of %s has no room for a VM of %s; grow it, or give the RAM of your smallest flavor with --smallest",
			human(now->pool_bytes), human(shape.ram_bytes));
	advice->instances_mib = vms * (shape.ram_bytes / MIB) * (100 - headroom) / 100;
	return true;
}

static bool advise(struct advice *advice, int headroom, GError **error)
{
	g_autoptr(Snapshot) snapshot = NULL;
	g_autoptr(Config) config = NULL;

	if (!capacity_read_host(&snapshot, &config, error))
		return false;
	advice->host_mib = sysconf(_SC_PHYS_PAGES) * FRAME_BYTES / MIB;
	advice->pool_mib = snapshot->pool_bytes / MIB;
	if (config->unhardened.action == UNHARDENED_FENCE)
		return advise_fenced(advice, snapshot, config, headroom, error);

	notice("host.conf does not have 'unhardened = fence', so Nova's instances are not protected here and the host gets no trait");
	if (config->unhardened.action == UNHARDENED_ALLOW &&
	    advice->host_mib > advice->pool_mib + HOST_MIB)
		advice->instances_mib = advice->host_mib - advice->pool_mib - HOST_MIB;
	return true;
}

static char *provider_text(const struct advice *advice)
{
	g_autofree char *traits = g_strjoinv(", ", (char **)advice->traits);

	return g_strdup_printf(FIRST_LINE "meta:\n"
					  "  schema_version: '1.0'\n"
					  "providers:\n"
					  "  - identification:\n"
					  "      uuid: '$COMPUTE_NODE'\n"
					  "    traits:\n"
					  "      additional: [%s]\n",
			       traits);
}

static bool write_provider(const char *path, const char *text, bool *changed, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autofree char *old = NULL;

	if (!g_file_get_contents(path, &old, NULL, &cause) && cause->code != G_FILE_ERROR_NOENT)
		return refuse(error, "%s; name a file that you can read and write", cause->message);
	if (old && !g_str_has_prefix(old, FIRST_LINE))
		return refuse(
			error,
			"%s: somebody else wrote this file; add the traits to it yourself, or remove it",
			path);
	*changed = g_strcmp0(old, text) != 0;
	if (!*changed) {
		notice("no change: %s has these traits", path);
		return true;
	}
	g_clear_error(&cause);
	if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, &cause))
		return refuse(error, "%s; make its folder, and run this as root", cause->message);
	/* nova-compute does not run as root, and root's umask may be strict. */
	if (g_chmod(path, 0644))
		return file_failed(path, "make it readable for Nova", error);
	notice("changed: %s was written; restart nova-compute", path);
	return true;
}

static void print_json(const struct advice *advice, const char *provider, bool changed)
{
	g_autoptr(json_object) report = json_object_new_object();
	json_object *traits = json_set_array(report, "traits");

	for (const char *const *trait = advice->traits; *trait; trait++)
		json_append_text(traits, *trait);
	json_set_number(report, "instance_memory_mb", advice->instances_mib);
	json_set_number(report, "reserved_host_memory_mb",
			advice->host_mib - advice->instances_mib);
	json_set_number(report, "ram_allocation_ratio", 1);
	json_set_text(report, "provider_yaml", provider);
	json_set_bool(report, "changed", changed);
	json_print(report);
}

static void print_text(const struct advice *advice)
{
	printf("# Nova counts this host's %" PRIu64 " MiB, which include the pool's %" PRIu64
	       " MiB.\n",
	       advice->host_mib, advice->pool_mib);
	if (advice->traits[0])
		printf("# Instances of %s or more can have %" PRIu64
		       " MiB in the pool, so reserve the rest.\n"
		       "# A flavor asks for this host with trait:" FENCED_TRAIT "=required.\n",
		       human(advice->smallest_bytes), advice->instances_mib);
	else
		printf("# Instances cannot use the pool, and can have %" PRIu64
		       " MiB outside it, so reserve the rest.\n",
		       advice->instances_mib);
	printf("[DEFAULT]\nreserved_host_memory_mb = %" PRIu64 "\nram_allocation_ratio = 1.0\n",
	       advice->host_mib - advice->instances_mib);
}

static bool cmd_pool_nova(int argc, char **argv, GError **error)
{
	g_autofree char *path = NULL, *smallest = NULL, *provider = NULL;
	struct advice advice = { .smallest_bytes = DEFAULT_SMALLEST_BYTES };
	int headroom = DEFAULT_HEADROOM_PERCENT;
	gboolean json = false;
	const GOptionEntry options[] = {
		{ "output", 0, 0, G_OPTION_ARG_FILENAME, &path, "Write Nova's provider.yaml here",
		  "FILE" },
		{ "smallest", 0, 0, G_OPTION_ARG_FILENAME, &smallest,
		  "The RAM of the smallest flavor (default 2G)", "SIZE" },
		{ "headroom", 0, 0, G_OPTION_ARG_INT, &headroom,
		  "Keep this much of the pool back (default 10)", "PERCENT" },
		JSON_OPTION(&json),
		{ 0 },
	};
	bool changed = false;

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	if (!command_check_number("--headroom", headroom, 0, 90, error))
		return false;
	if (smallest && !size_parse("--smallest", smallest, &advice.smallest_bytes, error))
		return false;
	if (!advice.smallest_bytes || advice.smallest_bytes % MIB)
		return bad_input(error, "--smallest: a flavor has whole MiB, not '%s'; add M or G",
				 smallest);
	if (!advise(&advice, headroom, error))
		return false;
	provider = provider_text(&advice);
	if (path && !write_provider(path, provider, &changed, error))
		return false;
	if (json)
		print_json(&advice, provider, changed);
	else
		print_text(&advice);
	return true;
}

DEFINE_COMMAND(
	cmd_pool_nova, .name = "pool nova",
	.summary = "Print the nova.conf values that match the pool, and write provider.yaml");
