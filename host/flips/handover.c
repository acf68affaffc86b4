// SPDX-License-Identifier: GPL-2.0-or-later
#include "flips/announce.h"
#include "flips/departed.h"
#include "flips/handover.h"
#include "flips/survey.h"
#include "flips/tripwires.h"
#include "flips/watch.h"
#include "map/load.h"
#include "pool/device.h"
#include "pool/place.h"

static void list_frames(const struct placement *placement, struct extent_list *all,
			struct extent_list *tripwires)
{
	const struct zebram_extent *extent = (const void *)placement->extents->data;

	for (unsigned int i = 0; i < placement->regions->len; i++) {
		const struct zebram_region *region =
			&g_array_index(placement->regions, struct zebram_region, i);

		for (unsigned int n = 0; n < region->nr_extents; n++, extent++) {
			extents_add(all, extent->start, extent->bytes);
			if (holds_tripwires(region->kind, region->file_bytes))
				extents_add(tripwires, extent->start, extent->bytes);
		}
	}
}

/* Frames that will be tripwires no longer are left out, because the module overwrites them. */
void handover_before_create(int device, const struct config *config,
			    const struct placement *placement, unsigned int fence_rows)
{
	struct extent_list memory = { 0 }, ranges = { 0 };
	g_auto(Watch) watch = { .config = config };
	g_autoptr(GError) cause = NULL;

	list_frames(placement, &memory, &ranges);
	if (!tripwires_around(config->map, &memory, fence_rows, &ranges, &cause) ||
	    !watch_scan(&watch, device, &ranges, &cause))
		announce("the fences of a new domain were not scanned: %s", cause->message);
	extent_list_free(&memory);
	extent_list_free(&ranges);
}

static bool add_leaver(const struct watch *watch, const struct domain *domain, bool runs_on,
		       struct extent_list *ranges, GError **error)
{
	struct extent_list memory = { 0 };
	bool good;

	for (unsigned int i = 0; i < domain->regions->len; i++)
		extents_append(&memory, &((struct region *)domain->regions->pdata[i])->extents);
	extent_list_normalize(&memory);
	departed_note(domain, survey_owner_of(watch->snapshot, domain), &memory, runs_on);
	good = tripwires_around(watch->config->map, &memory, domain->label.fence_rows, ranges,
				error);
	tripwires_of_guard(domain, ranges);
	extent_list_free(&memory);
	return good;
}

static bool list_surroundings(const struct watch *watch, const char *name,
			      struct extent_list *ranges, GError **error)
{
	const struct domain *domain = snapshot_find(watch->snapshot, name);
	const struct domain *store = domain ? snapshot_store_of(watch->snapshot, domain) : NULL;

	if (domain && !add_leaver(watch, domain, domain->open_files, ranges, error))
		return false;
	/* A store ends with its last user. */
	if (store && survey_owner_of(watch->snapshot, store).kind == OWNER_VM)
		return add_leaver(watch, store, domain->open_files, ranges, error);
	return true;
}

static bool scan_surroundings(const char *name, GError **error)
{
	AUTO_CLOSE int device = device_open(LOCK_SH, error);
	struct extent_list ranges = { 0 };
	g_autoptr(Config) config = NULL;
	g_auto(Watch) watch = { 0 };
	bool good;

	if (device < 0)
		return false;
	/* Loading a map can take seconds, and the hook asks for VMs without a domain too. */
	if (!device_find(device, name))
		return true;
	watch.config = config = config_load(NULL, error);
	if (!config || !watch_refresh(&watch, device, error))
		return false;
	good = list_surroundings(&watch, name, &ranges, error) &&
	       watch_scan(&watch, device, &ranges, error);
	extent_list_free(&ranges);
	return good;
}

void handover_before_destroy(const char *name)
{
	g_autoptr(GError) cause = NULL;

	if (device_present() && !scan_surroundings(name, &cause))
		announce("the fences of domain %s were not scanned at its end: %s", name,
			 cause->message);
}
