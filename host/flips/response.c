// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <time.h>

#include "core/file.h"
#include "flips/announce.h"
#include "flips/judge.h"
#include "flips/record.h"
#include "flips/response.h"
#include "flips/tripwires.h"
#include "map/load.h"

/* The same alarm is raised again only for flips that are found so much later. */
#define QUIET_SECONDS 60
#define PROGRAM_SECONDS "60"

struct response {
	uint64_t started;
	GStatBuf record;    /* as it was at the last look */
	GHashTable *raised; /* from an owner's name, or &wrong_map, to when its alarm was raised */
};

static char wrong_map;

struct response *response_new(void)
{
	struct response *response = g_new0(struct response, 1);

	response->started = time(NULL);
	response->raised = g_hash_table_new(NULL, NULL);
	return response;
}

void response_free(struct response *response)
{
	g_hash_table_unref(response->raised);
	g_free(response);
}

static bool record_has_changed(struct response *response)
{
	GStatBuf old = response->record, *now = &response->record;

	if (g_stat(RECORD_PATH, now))
		return false;
	return now->st_ino != old.st_ino || now->st_mtim.tv_sec != old.st_mtim.tv_sec ||
	       now->st_mtim.tv_nsec != old.st_mtim.tv_nsec;
}

static bool is_due(const struct response *response, const void *cause, uint64_t last)
{
	uint64_t raised = GPOINTER_TO_SIZE(g_hash_table_lookup(response->raised, cause));

	return last >= (raised ? raised + QUIET_SECONDS : response->started);
}

static void on_program_ended(GPid pid, int status, void *unused)
{
	g_autoptr(GError) cause = NULL;

	if (!g_spawn_check_wait_status(status, &cause))
		announce(RESPONSE_PROGRAM " failed: %s", cause->message);
}

static void run_program(const char *event, const char *vm)
{
	const char *argv[] = {
		"timeout", "--kill-after=5", PROGRAM_SECONDS, RESPONSE_PROGRAM, event, vm, NULL,
	};
	g_autoptr(GError) cause = NULL;
	GStatBuf file;
	GPid pid;

	/* A link to nowhere is a mistake, and is reported by trying it. */
	if (g_lstat(RESPONSE_PROGRAM, &file) && errno == ENOENT)
		return;
	if (g_spawn_async("/", (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
			  NULL, NULL, &pid, &cause))
		g_child_watch_add(pid, on_program_ended, NULL);
	else
		announce(RESPONSE_PROGRAM " did not start: %s", cause->message);
}

/* The first alarm of each cause renews the metrics, whose timer could take a quarter of an hour. */
static void mark_raised(struct response *response, const void *cause)
{
	if (g_hash_table_insert(response->raised, (void *)cause, GSIZE_TO_POINTER(time(NULL))))
		g_spawn_command_line_async("systemctl --no-block start zebram-metrics.service",
					   NULL);
}

static const struct domain *domain_of(const struct snapshot *snapshot, struct owner owner)
{
	for (unsigned int i = 0; owner.kind == OWNER_VM && i < snapshot->domains->len; i++)
		if (g_str_equal(domain_title(snapshot->domains->pdata[i]), owner.name))
			return snapshot->domains->pdata[i];
	return NULL;
}

static void raise_alarms(struct response *response, const struct snapshot *snapshot,
			 const struct record *record)
{
	g_autoptr(GArray) culprits = judge_culprits(record->flips);

	if (is_due(response, &wrong_map, judge_wrong_map(record->flips))) {
		announce(
			"bits flip where no hammering should reach: the map is wrong, the fences are too narrow, or memory is failing; see 'zebram flips'");
		run_program("wrong-map", NULL);
		mark_raised(response, &wrong_map);
	}
	for (unsigned int i = 0; i < culprits->len; i++) {
		const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
		g_autofree char *name = owner_describe(culprit->owner);

		if (!is_due(response, culprit->owner.name, culprit->last))
			continue;
		announce("%s seems to hammer: %u cells have flipped that only it can reach", name,
			 culprit->cells);
		if (domain_of(snapshot, culprit->owner))
			run_program("hammering", culprit->owner.name);
		mark_raised(response, culprit->owner.name);
	}
}

/*
 * The nearest rows are scanned first, so on a wrong map the flips beside a victim may be all that
 * is known so far. The whole fence of each suspect is therefore scanned before it is accused.
 */
static bool confirm(const struct response *response, struct watch *watch, int device,
		    const struct record *record, GError **error)
{
	g_autoptr(GArray) culprits = judge_culprits(record->flips);
	struct extent_list ranges = { 0 };
	bool good = watch_refresh(watch, device, error);

	if (good)
		snapshot_outline(watch->snapshot, watch->config->map);
	for (unsigned int i = 0; good && i < culprits->len; i++) {
		const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);
		const struct domain *domain = domain_of(watch->snapshot, culprit->owner);

		if (domain && is_due(response, culprit->owner.name, culprit->last))
			good = tripwires_around(watch->config->map, &domain->outline,
						domain->label.fence_rows, &ranges, error);
	}
	good = good && watch_scan(watch, device, &ranges, error);
	extent_list_free(&ranges);
	return good;
}

bool response_step(struct response *response, struct watch *watch, int device, GError **error)
{
	g_autoptr(Record) before = NULL, after = NULL;

	if (!record_has_changed(response))
		return true;
	before = record_of_host(error);
	if (!before || !confirm(response, watch, device, before, error))
		return false;
	after = record_of_host(error);
	if (!after)
		return false;
	raise_alarms(response, watch->snapshot, after);
	return true;
}
