// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <uapi/zebram.h>
#include <unistd.h>

#include "pool/device.h"

bool device_present(void)
{
	return !access(ZEBRAM_DEVICE, F_OK);
}

bool device_failed(const char *action, GError **error)
{
	if (errno == EACCES || errno == EPERM)
		return refuse(error, ZEBRAM_DEVICE ": %s; run this as root", strerror(errno));
	return refuse(error, ZEBRAM_DEVICE ": cannot %s: %s; see the kernel's log", action,
		      strerror(errno));
}

static bool prepare(int device, int lock, GError **error)
{
	int abi;

	if (device < 0 && (errno == ENOENT || errno == ENODEV))
		return refuse(error, "the zebram module is not loaded; run 'modprobe zebram'");
	if (device < 0 || (abi = ioctl(device, ZEBRAM_GET_ABI)) < 0)
		return device_failed("open it", error);
	if (abi > ZEBRAM_ABI)
		return refuse(
			error,
			"the zebram module has interface %d, and this program %d; install the same release of both and reload the module",
			abi, ZEBRAM_ABI);
	if (TEMP_FAILURE_RETRY(flock(device, lock)))
		return device_failed("lock it", error);
	return true;
}

bool device_check_current(int device, GError **error)
{
	if (ioctl(device, ZEBRAM_GET_ABI) == ZEBRAM_ABI)
		return true;
	return refuse(error,
		      "the zebram module that is loaded is an older release; " RELOAD_MODULE);
}

/* Asked for no arrays, the module still gives the rest. */
/* Asked for no arrays, the module reports that they do not fit, but still gives the rest. */
bool device_next(int device, uint64_t from, struct zebram_domain *info)
{
	*info = (struct zebram_domain){ .id = from };
	return ioctl(device, ZEBRAM_DOMAIN_GET, info) && errno == ENOSPC;
}

uint64_t device_find(int device, const char *name)
{
	struct zebram_domain info;

	for (uint64_t from = 0; device_next(device, from, &info); from = info.id + 1)
		if (!(info.flags & ZEBRAM_DOMAIN_DYING) && !strcmp(info.name, name))
			return info.id;
	return 0;
}

bool device_destroy(int device, const char *name)
{
	struct zebram_name request = { 0 };

	g_strlcpy(request.name, name, sizeof(request.name));
	return !ioctl(device, ZEBRAM_DOMAIN_DESTROY, &request) || errno == ENOENT;
}

int device_open(int lock, GError **error)
{
	AUTO_CLOSE int device = -1;

	device = open(ZEBRAM_DEVICE, O_RDWR | O_CLOEXEC);
	if (!prepare(device, lock, error))
		return -1;
	return g_steal_fd(&device);
}
