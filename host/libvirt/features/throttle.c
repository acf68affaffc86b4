// SPDX-License-Identifier: GPL-2.0-or-later
/* --throttle: a class is reserved before QEMU is run, and QEMU is put in it at the gate. */
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#include "core/tasks.h"
#include "libvirt/feature.h"
#include "throttle/throttle.h"

static bool throttle_wanted(const struct vm *vm)
{
	return vm->settings.throttle;
}

static bool throttle_verify(const struct vm *vm, GError **error)
{
	const xmlNode *rival = xml_find(vm->root, "cputune/cachetune | cputune/memorytune");

	if (!rival)
		return true;
	return refuse(
		error,
		"<%s>: libvirt would move the vCPUs out of their tenant's class; remove it, or do not throttle this VM",
		rival->name);
}

static const char *throttle_note(const struct vm *vm)
{
	if (vm->settings.best_effort)
		return "it is throttled, but also starts where that is not sufficient, as on every Intel host; see 'zebram throttle status'";
	return "throttled, it can run several times slower, and starts only where the limit is sufficient, so on no Intel host; see 'zebram throttle plan'";
}

#define WATCH_MICROSECONDS G_USEC_PER_SEC

/* clang-format off */
#define ALL_PINNED \
	"self::*[vcpu/@cpuset or (cputune/emulatorpin and count(cputune/vcpupin) >= vcpu" \
	" and count(cputune/iothreadpin) >= sum(iothreads))]"
/* clang-format on */

/* Leaves @cpus empty if any thread may run anywhere. */
static bool pinned_cpus(const struct vm *vm, struct idset *cpus, GError **error)
{
	g_autoptr(GPtrArray) pins =
		xml_select(vm->root, ALL_PINNED "/vcpu | " ALL_PINNED "/cputune/*[@cpuset]");

	for (unsigned int i = 0; i < pins->len; i++) {
		g_autofree char *text = xml_get(pins->pdata[i], "cpuset");

		if (!idset_add(cpus, text, error))
			return false;
	}
	return true;
}

static bool throttle_start(const struct vm *vm, GError **error)
{
	struct throttle_request request = {
		.tenant = *vm->settings.tenant ? vm->settings.tenant : NULL,
		.id = vm->names.domain,
		.vm = vm->name,
		.best_effort = vm->settings.best_effort,
	};

	return pinned_cpus(vm, &request.cpus, error) && throttle_admit(&request, error);
}

/* Nothing announces a hot-plugged device's worker, so we look for as long as QEMU runs. */
static G_NORETURN void watch_workers(const struct vm *vm, pid_t qemu)
{
	g_autoptr(GHashTable) seen = tasks_parse(NULL);
	uint64_t birth = task_birth(qemu);

	while (birth && task_birth(qemu) == birth) {
		g_autoptr(GError) error = NULL;

		if (tasks_vhost_appeared(qemu, &seen) &&
		    !throttle_launch(vm->names.domain, qemu, &error))
			syslog(LOG_ERR, "VM '%s': a vhost worker is not throttled: %s", vm->name,
			       error->message);
		g_usleep(WATCH_MICROSECONDS);
	}
	_exit(EXIT_SUCCESS);
}

static bool throttle_launched(const struct vm *vm, pid_t qemu, GError **error)
{
	pid_t watcher;

	if (!throttle_launch(vm->names.domain, qemu, error))
		return false;
	if (tasks_vhost_inherits())
		return true;
	watcher = fork_from_hook(error);
	if (!watcher)
		watch_workers(vm, qemu);
	return watcher > 0;
}

static bool throttle_stop(const struct vm_names *names, GError **error)
{
	return throttle_release(names->domain, error);
}

DEFINE_FEATURE(throttle, .wanted = throttle_wanted, .verify = throttle_verify,
	       .note = throttle_note, .start = throttle_start, .launched = throttle_launched,
	       .stop = throttle_stop);
