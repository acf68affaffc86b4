// SPDX-License-Identifier: GPL-2.0-or-later
/* Creating a VM's domain, together with its share of a table store. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "core/file.h"
#include "pool/config.h"
#include "pool/device.h"
#include "pool/start.h"

/* Without nested paging, KVM has tables that the module cannot place and no quota would fit. */
static bool check_nested_paging(GError **error)
{
	static const char *const switches[] = { "/sys/module/kvm_amd/parameters/npt",
						"/sys/module/kvm_intel/parameters/ept" };

	for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
		g_autofree char *value = file_read_value(switches[i]);

		if (value && (*value == 'N' || *value == '0'))
			return refuse(
				error,
				"%s is off, so KVM's tables cannot be protected; load KVM with nested paging",
				switches[i]);
	}
	return true;
}

bool domain_check_host(int device, GError **error)
{
	return check_nested_paging(error) && device_check_current(device, error);
}

static bool check_name_is_free(const struct domain_request *request,
			       const struct snapshot *snapshot, GError **error)
{
	if (!snapshot_name_is_taken(snapshot, request->name))
		return true;
	if (request->vm)
		return refuse(error, "it has its domain already; see 'zebram domain list'");
	return refuse(
		error,
		"domain %s exists already; use another name, or run 'zebram domain destroy %s'",
		request->name, request->name);
}

/* Whether a domain's rows are about to become free without anybody's help. */
static bool any_being_wiped(const struct snapshot *snapshot)
{
	for (unsigned int i = 0; i < snapshot->domains->len; i++) {
		const struct domain *domain = snapshot->domains->pdata[i];

		if (domain->dying && domain->filling)
			return true;
	}
	return false;
}

/* Sets @soon if the plan has failed for want of room, and more is on its way. */
static bool make_plan(int device, const struct domain_request *request, const struct config *config,
		      bool rehearsal, struct start *start, bool *soon, GError **error)
{
	GError *cause = NULL;
	g_autoptr(Snapshot) snapshot = snapshot_read(device, error);
	const struct domain *running;

	if (!snapshot || !start_check_pool(snapshot, config, error))
		return false;
	running = snapshot_find(snapshot, request->name);
	if (running && rehearsal)
		snapshot_remove(snapshot, running);
	if (!check_name_is_free(request, snapshot, error))
		return false;
	if (start_plan(start, request, snapshot, config, &cause))
		return true;
	*soon = cause->domain == PLACE_NO_ROOM && any_being_wiped(snapshot);
	g_propagate_error(error, cause);
	return false;
}

/* These three return 0 or an errno. */
static int create_one(int device, const struct domain_request *request,
		      const struct placement *placement, const struct config *config)
{
	struct zebram_domain info;

	start_describe(request, placement, config, &info, NULL);
	if (ioctl(device, ZEBRAM_DOMAIN_CREATE, &info))
		return errno;
	return 0;
}

static int set_cover(int device, const struct domain_request *request, const char *store)
{
	struct zebram_cover cover = {
		.id = device_find(device, request->name),
		.store = device_find(device, store),
		.quota_pages = tables_quota(request),
	};

	if (request->allow_uncovered)
		cover.flags |= ZEBRAM_COVER_ALLOW_UNCOVERED;
	g_strlcpy(cover.manifest, request->manifest, sizeof(cover.manifest));
	if (ioctl(device, ZEBRAM_COVER_SET, &cover))
		return errno;
	return 0;
}

static int carry_out(int device, const struct domain_request *request, const struct start *plan,
		     const struct config *config)
{
	const struct store_choice *store = &plan->store;
	int err;

	if (request->inspect)
		request->inspect(device, config, plan->domain, request->fence_rows);
	if (request->inspect && store->placement)
		request->inspect(device, config, store->placement, store->request.fence_rows);
	err = create_one(device, request, plan->domain, config);
	if (err)
		return err;
	if (store->placement)
		err = create_one(device, &store->request, store->placement, config);
	if (!err)
		err = set_cover(device, request, store->name);
	if (err) {
		device_destroy(device, request->name);
		if (store->placement)
			device_destroy(device, store->name);
	}
	return err;
}

static bool try_once(const struct domain_request *asked, bool create, bool *soon, GError **error)
{
	struct domain_request raised = *asked, *request = &raised;
	g_autoptr(Config) config = NULL;
	AUTO_CLOSE int device = -1;
	int err;

	if (!domain_check_request(request, error))
		return false;
	/* The lock keeps others from planning the same rows until we have them. */
	device = device_open(create ? LOCK_EX : LOCK_SH, error);
	if (device < 0 || !domain_check_host(device, error))
		return false;
	config = config_load(NULL, error);
	if (!config || !config_check_host(config, error))
		return false;
	raised = start_raise_guard_rows(asked, config);

	/*
	 * A frame can fail, or a store can end, between the plan and its creation. We then plan
	 * again. Each retry follows the loss of one of them, so the loop ends.
	 */
	do {
		g_auto(Start) plan = { 0 };

		if (!make_plan(device, request, config, !create, &plan, soon, error))
			return false;
		err = create ? carry_out(device, request, &plan, config) : 0;
	} while (err == EHWPOISON || err == ESTALE);
	if (!err)
		return true;
	errno = err;
	return device_failed("create the domain", error);
}

/* Only a start that needs the rows of a stopped VM waits for them, and it holds no lock then. */
static bool plan_and_create(const struct domain_request *request, bool create, GError **error)
{
	for (;;) {
		GError *cause = NULL;
		bool soon = false;

		if (try_once(request, create, &soon, &cause))
			return true;
		if (!soon) {
			g_propagate_error(error, cause);
			return false;
		}
		g_error_free(cause);
		g_usleep(G_USEC_PER_SEC / 2);
	}
}

bool domain_create(const struct domain_request *request, GError **error)
{
	return plan_and_create(request, true, error);
}

bool domain_rehearse(const struct domain_request *request, GError **error)
{
	return plan_and_create(request, false, error);
}
