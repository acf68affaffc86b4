// SPDX-License-Identifier: GPL-2.0-or-later
/* The map, the module and the pool. */
#include "check/check.h"
#include "core/size.h"
#include "pool/config.h"
#include "pool/device.h"
#include "pool/snapshot.h"

struct finding check_map(void)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Config) config = config_load(NULL, &error);

	if (!config)
		return finding(CHECK_FAILED, "%s", error->message);
	if (config->map->row_span)
		return finding(CHECK_WARNING,
			       "%s serves only fenced VMs, and %s; measure the map to confirm it",
			       config->map_spec, config->map->confidence);
	return finding(CHECK_OK, "%s (%s)", config->map_spec,
		       *config->map->confidence ? config->map->confidence
						: "confidence not stated");
}

struct finding check_module(void)
{
	g_autoptr(GError) error = NULL;
	AUTO_CLOSE int device = device_open(LOCK_SH, &error);

	if (device < 0 || !device_check_current(device, &error))
		return finding(CHECK_FAILED, "%s", error->message);
	return finding(CHECK_OK, "zebram.ko is loaded");
}

struct finding check_pool(void)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(NULL);
	g_autoptr(Config) config = config_load(NULL, NULL);
	g_autoptr(GError) error = NULL;

	if (!snapshot)
		return finding(CHECK_FAILED, "it cannot be read; mend the module first");
	if (!snapshot->pool_bytes)
		return finding(CHECK_FAILED, "none is reserved; run 'zebram pool reserve'");
	if (config && !snapshot_check_map(snapshot, config->map_identity, &error))
		return finding(CHECK_FAILED, "%s", error->message);
	return finding(CHECK_OK, "%s, of which %s has no owner", human(snapshot->pool_bytes),
		       human(snapshot->unowned_bytes));
}

struct finding check_reach(void)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(NULL);
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned int i = 0; snapshot && i < snapshot->domains->len; i++) {
		const struct domain *domain = snapshot->domains->pdata[i];

		if (domain->label.policy == LAYOUT_ZEBRA && domain->label.guard_rows < 2)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       domain_title(domain));
	}
	return finding(
		CHECK_WARNING,
		"Half-Double is not covered inside %s; harden with --guard-rows 2 on DRAM that shows it",
		names->len ? names->str : "VMs with the default of 1 guard row");
}
