// SPDX-License-Identifier: GPL-2.0-or-later
/* --no-prefetch: QEMU's threads are flagged before the guest runs. The flags end with them. */
#include "libvirt/feature.h"
#include "prefetch/flag.h"

static bool prefetch_wanted(const struct vm *vm)
{
	return vm->settings.no_prefetch;
}

static bool prefetch_start(const struct vm *vm, GError **error)
{
	return prefetch_available(error);
}

static bool prefetch_launched(const struct vm *vm, pid_t qemu, GError **error)
{
	return prefetch_flag_process(qemu, error);
}

DEFINE_FEATURE(prefetch, .wanted = prefetch_wanted, .start = prefetch_start,
	       .launched = prefetch_launched);
