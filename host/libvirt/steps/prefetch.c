// SPDX-License-Identifier: GPL-2.0-or-later
/* Flags QEMU's threads before the guest's first instruction. The flags end with them. */
#include "libvirt/steps/step.h"
#include "prefetch/flag.h"

static bool prefetch_start(const struct vm *vm, GError **error)
{
	return !vm->settings.no_prefetch || prefetch_available(error);
}

static bool prefetch_launched(const struct vm *vm, pid_t qemu, GError **error)
{
	return !vm->settings.no_prefetch || prefetch_flag_process(qemu, error);
}

const struct step prefetch_step = {
	.start = prefetch_start,
	.launched = prefetch_launched,
};
