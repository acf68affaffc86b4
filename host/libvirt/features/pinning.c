// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A device that does DMA pins all of the guest's memory, and so the whole guard device too.
 * libvirt's limit on locked memory leaves that out. Where a <hard_limit> sets the limit, we raise
 * it; elsewhere rules.c adds <locked/>, which lifts it. Whether a network gives the VM such a
 * device shows only at the start, and then we raise the limit of QEMU's process.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/size.h"
#include "libvirt/feature.h"
#include "libvirt/journal.h"
#include "libvirt/memory.h"
#include "libvirt/qemu.h"
#include "libvirt/rules.h"

/* libvirt allows this much for video RAM, ROMs and the like. */
#define OTHER_BYTES GIB
#define WAIT_STEP_US 2000
#define WAIT_SECONDS 120

static unsigned int count(const struct vm *vm, const char *path)
{
	g_autoptr(GPtrArray) found = xml_select(vm->root, path);

	return found->len;
}

/* VFIO devices share one pin, unless the guest has an IOMMU. Each vDPA device has its own. */
static unsigned int pins(const struct vm *vm)
{
	unsigned int vdpa = count(vm, VDPA_DEVICE);
	unsigned int vfio = count(vm, DMA_DEVICE) - vdpa;

	if (!xml_find(vm->root, "devices/iommu"))
		vfio = MIN(vfio, 1);
	return MAX(vdpa + vfio, 1);
}

static uint64_t needed_bytes(const struct vm *vm)
{
	uint64_t ram, bytes;

	memory_total(vm, &ram, NULL);
	if (!g_uint64_checked_mul(&bytes, pins(vm), ram + guard_device_bytes(vm)))
		return INT64_MAX;
	return MIN(bytes, INT64_MAX) + OTHER_BYTES;
}

/* QEMU's own locking, which <locked/> asks for, counts the guard device as well. */
static bool pinning_wanted(const struct vm *vm)
{
	return vm->settings.swap == VM_SWAP_GUEST &&
	       xml_find(vm->root, DMA_DEVICE " | memoryBacking/locked");
}

/* libvirt takes 0 for no limit, and writes that as a size too large for memory_size(). */
static uint64_t limit_bytes(const xmlNode *limit)
{
	uint64_t bytes;

	if (!limit || !memory_size(limit, NULL, &bytes, NULL) || !bytes)
		return UINT64_MAX;
	return bytes;
}

static void set_limit(struct vm *vm, xmlNode *limit, uint64_t bytes)
{
	g_autofree char *kib = g_strdup_printf("%" PRIu64, bytes / KIB);

	journal_set_size(vm->journal, limit, NULL, kib);
}

static void pinning_adjust(struct vm *vm, GPtrArray *notes)
{
	xmlNode *hard = xml_find(vm->root, "memtune/hard_limit");
	xmlNode *swap = xml_find(vm->root, "memtune/swap_hard_limit");
	uint64_t was = limit_bytes(hard), needed = needed_bytes(vm);

	if (was >= needed)
		return;
	/* What the limit left for QEMU itself stays. */
	needed = MAX(needed, was + pins(vm) * guard_device_bytes(vm));
	set_limit(vm, hard, needed);
	/* This one is for memory and swap together, and libvirt wants it to be the larger. */
	if (limit_bytes(swap) != UINT64_MAX)
		set_limit(vm, swap, limit_bytes(swap) + needed - was);
	g_ptr_array_add(
		notes,
		g_strdup_printf(
			"<hard_limit>: the guard device is locked in memory along with the RAM; raised from %s to %s",
			human(was), human(needed)));
}

static bool raise_limit(const struct vm *vm, pid_t qemu, GError **error)
{
	uint64_t needed = needed_bytes(vm);
	struct rlimit limit;

	if (!prlimit(qemu, RLIMIT_MEMLOCK, NULL, &limit)) {
		limit.rlim_cur = MAX(limit.rlim_cur, needed);
		limit.rlim_max = MAX(limit.rlim_max, needed);
		if (!prlimit(qemu, RLIMIT_MEMLOCK, &limit, NULL))
			return true;
	}
	return refuse(
		error,
		"cannot let QEMU lock %s: %s; add <locked/> to <memoryBacking>, and raise any <hard_limit>",
		human(needed), strerror(errno));
}

static bool has_limit(const struct vm *vm)
{
	uint64_t hard = limit_bytes(xml_find(vm->root, "memtune/hard_limit"));

	if (hard != UINT64_MAX)
		return hard < needed_bytes(vm);
	return !xml_find(vm->root, "memoryBacking/locked");
}

/*
 * The guard device is pinned when the firmware maps it, and "started" may come after that. libvirt
 * names QEMU's process once it has set the limit, and before it even connects to the monitor.
 */
static void await_qemu(const struct vm *vm)
{
	int64_t deadline = g_get_monotonic_time() + (int64_t)WAIT_SECONDS * G_USEC_PER_SEC;

	while (g_get_monotonic_time() < deadline &&
	       g_file_test(vm->names.folder, G_FILE_TEST_EXISTS)) {
		pid_t qemu = qemu_pid(vm->name);

		if (qemu) {
			/* pinning_started() tries again, and can report a failure to the user. */
			raise_limit(vm, qemu, NULL);
			return;
		}
		g_usleep(WAIT_STEP_US);
	}
}

static bool pinning_start(const struct vm *vm, GError **error)
{
	pid_t child;

	if (!has_limit(vm))
		return true;
	child = fork_from_hook(error);
	if (child)
		return child > 0;
	await_qemu(vm);
	_exit(0);
}

static bool pinning_started(const struct vm *vm, GError **error)
{
	pid_t qemu = qemu_pid(vm->name);

	return !qemu || !has_limit(vm) || raise_limit(vm, qemu, error);
}

DEFINE_FEATURE(pinning, .stage = STAGE_DEVICES, .wanted = pinning_wanted, .adjust = pinning_adjust,
	       .start = pinning_start, .started = pinning_started);
