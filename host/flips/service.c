// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The scan goes in rounds. Each has a whole pass over the fences, and then a turn for the guard rows
 * and one for the whole pool, which go on where their last turn ended. The device is open only
 * during a step, so that VMs can start and the module can be unloaded.
 */
#include <errno.h>
#include <glib-unix.h>
#include <time.h>

#include "flips/announce.h"
#include "flips/course.h"
#include "flips/ecc.h"
#include "flips/record.h"
#include "flips/response.h"
#include "flips/service.h"
#include "flips/tripwires.h"
#include "pool/device.h"

#define PASS_PATH FLIPS_RUN_FOLDER "/last-pass"
#define LOCK_PATH FLIPS_RUN_FOLDER "/service-lock"

/* All times are in seconds. A round reads a line at most twice, far below the line limit. */
#define SHORTEST_ROUND 30.0
/* A turn lasts at least so long, or this part of the time that the fences took. */
#define SHORTEST_TURN 10.0
#define TURN_SHARE (1.0 / 32)
#define IDLE_STEP 1.0
#define RETRY_STEP 5.0
/* CPU time that can be saved up, so that a short burst of work is not followed by a long sleep. */
#define MOST_CREDIT 2.0

enum stage {
	STAGE_FENCES,
	STAGE_GUARD,
	STAGE_POOL,
	STAGE_REST
};

struct service {
	struct config *config;
	struct timespec config_changed;
	struct watch watch;
	struct ecc *ecc; /* NULL if the kernel's events cannot be read */
	struct response *response;
	char *complaint; /* the last one, which is not repeated */

	struct course courses[STAGE_REST];
	uint64_t planned_for; /* the stamp of the snapshot that the courses are from */
	enum stage stage;
	double next_round, stage_began, turn;

	double share, credit;
	double paced_at, paced_cpu;
};

static double clock_seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

uint64_t service_last_pass(void)
{
	GStatBuf file;

	return g_stat(PASS_PATH, &file) ? 0 : file.st_mtime;
}

static bool load_config(struct service *service, GError **error)
{
	GStatBuf file = { 0 };

	g_stat(CONFIG_PATH, &file);
	if (service->config &&
	    !memcmp(&file.st_mtim, &service->config_changed, sizeof(file.st_mtim)))
		return true;
	watch_clear(&service->watch);
	g_clear_pointer(&service->config, config_free);
	service->planned_for = 0;
	service->config_changed = file.st_mtim;
	service->watch.config = service->config = config_load(NULL, error);
	return service->config != NULL;
}

static bool plan_courses(struct service *service, GError **error)
{
	struct snapshot *snapshot = service->watch.snapshot;
	struct extent_list *fences = &service->courses[STAGE_FENCES].ranges;
	struct extent_list guard = { 0 }, pool = { 0 };

	fences->count = 0;
	if (!tripwires_of_fences(snapshot_outline(snapshot, service->config->map), fences, error))
		return false;
	for (unsigned int i = 0; i < snapshot->domains->len; i++)
		tripwires_of_guard(snapshot->domains->pdata[i], &guard);
	for (unsigned int i = 0; i < snapshot->stores->len; i++)
		tripwires_of_guard(snapshot->stores->pdata[i], &guard);
	extent_list_normalize(&guard);
	course_replace(&service->courses[STAGE_GUARD], &guard);
	snapshot_pool_on(snapshot, ZEBRAM_ANY_NODE, &pool);
	course_replace(&service->courses[STAGE_POOL], &pool);
	service->planned_for = service->watch.stamp;
	return true;
}

/* A round keeps its plan when VMs come and go, since the module skips what is no tripwire. */
static bool begin_round(struct service *service, double now, GError **error)
{
	service->next_round = now + SHORTEST_ROUND;
	course_restart(&service->courses[STAGE_FENCES]);
	if (service->planned_for != service->watch.stamp && !plan_courses(service, error))
		return false;
	service->stage = STAGE_FENCES;
	service->stage_began = now;
	return true;
}

static void end_stage_if_due(struct service *service)
{
	struct course *course = &service->courses[service->stage];
	double now = clock_seconds(CLOCK_MONOTONIC), taken = now - service->stage_began;

	if (!course_ended(course) && (service->stage == STAGE_FENCES || taken < service->turn))
		return;
	if (course_ended(course))
		course_restart(course);
	if (service->stage == STAGE_FENCES) {
		service->turn = MAX(SHORTEST_TURN, taken * TURN_SHARE);
		file_replace(PASS_PATH, "", 0, NULL);
	}
	service->stage++;
	service->stage_began = now;
}

static bool scan_slice(struct service *service, int device, GError **error)
{
	double now = clock_seconds(CLOCK_MONOTONIC);
	struct extent_list slice = { 0 };
	bool good;

	if (service->stage == STAGE_REST && now < service->next_round)
		return true;
	if (service->stage == STAGE_REST && !begin_round(service, now, error))
		return false;
	course_take(&service->courses[service->stage], &slice);
	good = watch_scan(&service->watch, device, &slice, error);
	extent_list_free(&slice);
	/* A pass that has failed somewhere must not be reported as complete. */
	if (good)
		end_stage_if_due(service);
	else
		service->stage = STAGE_REST;
	return good;
}

static bool work(struct service *service, GError **error)
{
	g_autoptr(GArray) errors = flips_new();
	AUTO_CLOSE int device = -1;

	if (!load_config(service, error))
		return false;
	device = device_open(LOCK_SH, error);
	if (device < 0)
		return false;
	if (service->ecc)
		ecc_collect(service->ecc, errors);
	return watch_collect(&service->watch, device, errors, error) &&
	       scan_slice(service, device, error) &&
	       response_step(service->response, &service->watch, device, error);
}

/* How long to sleep to keep within the share. All of the process's work counts, not only scans. */
static double pace(struct service *service)
{
	double now = clock_seconds(CLOCK_MONOTONIC), cpu = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);

	service->credit += (now - service->paced_at) * service->share - (cpu - service->paced_cpu);
	service->credit = MIN(service->credit, MOST_CREDIT);
	service->paced_at = now;
	service->paced_cpu = cpu;
	return MAX(0, -service->credit / service->share);
}

static void complain(struct service *service, const GError *cause)
{
	if (!g_strcmp0(service->complaint, cause->message))
		return;
	notice("waiting: %s", cause->message);
	g_free(service->complaint);
	service->complaint = g_strdup(cause->message);
}

static gboolean on_step(void *data)
{
	struct service *service = data;
	g_autoptr(GError) cause = NULL;
	double least = 0, pause;

	if (!work(service, &cause)) {
		complain(service, cause);
		/* The module may be another when it is back, and have the same ids. */
		watch_clear(&service->watch);
		service->planned_for = 0;
		least = RETRY_STEP;
	} else if (service->stage == STAGE_REST) {
		least = IDLE_STEP;
	}
	pause = pace(service);
	g_timeout_add((unsigned int)(MAX(pause, least) * 1000), on_step, service);
	return G_SOURCE_REMOVE;
}

static gboolean on_signal(void *loop)
{
	g_main_loop_quit(loop);
	return G_SOURCE_CONTINUE;
}

static void service_clear(struct service *service)
{
	for (enum stage stage = 0; stage < STAGE_REST; stage++)
		extent_list_free(&service->courses[stage].ranges);
	g_free(service->complaint);
	response_free(service->response);
	g_clear_pointer(&service->ecc, ecc_close);
	watch_clear(&service->watch);
	g_clear_pointer(&service->config, config_free);
}

bool service_run(double percent, GError **error)
{
	AUTO_CLOSE int lock = lock_file_open(LOCK_PATH);
	g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, false);
	g_autoptr(GError) cause = NULL;
	struct service service = {
		.stage = STAGE_REST,
		.share = percent / 100,
		.credit = MOST_CREDIT,
		.paced_at = clock_seconds(CLOCK_MONOTONIC),
	};

	if (lock < 0)
		return file_failed(LOCK_PATH, "run this as root", error);
	if (flock(lock, LOCK_EX | LOCK_NB))
		return refuse(error,
			      "the scan is running already; see 'systemctl status zebram-flips'");
	service.response = response_new();
	service.ecc = ecc_open(&cause);
	if (!service.ecc)
		notice("ECC errors are not watched: %s", cause->message);
	g_unix_signal_add(SIGTERM, on_signal, loop);
	g_unix_signal_add(SIGINT, on_signal, loop);
	g_idle_add(on_step, &service);
	g_main_loop_run(loop);
	service_clear(&service);
	return true;
}
