// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"
#include "mtrr.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define DRIVER "/sys/bus/pci/drivers/" ZSD_DRIVER
#define PARAMETERS "/sys/module/" ZSD_MODULE "/parameters"

bool device_is_up(void)
{
	return file_exists(rooted(DEVICE_SYSFS));
}

/* The name of what @link points to, or "" if it is no link. */
static struct path link_target(const char *link)
{
	char target[PATH_MAX] = "";

	if (readlink(link, target, sizeof(target) - 1) < 0)
		return path_format("%s", "");
	return path_format("%s", basename(target));
}

struct bar {
	uint64_t start, bytes;
};

/* A BAR's line in the `resource` file is its first address, its last, and flags. */
static struct bar guard_bar(const char *device)
{
	char text[2048] = "", *at = text;
	uint64_t fields[3];

	file_read_into(path_format("%s/resource", device).text, text, sizeof(text) - 1);
	for (unsigned int i = 0; i < (ZSD_BAR + 1) * ARRAY_SIZE(fields); i++)
		fields[i % ARRAY_SIZE(fields)] = strtoull(at, &at, 16);
	return (struct bar){ fields[0], fields[0] ? fields[1] - fields[0] + 1 : 0 };
}

static enum outcome check_device(const char *device, const struct manifest *manifest)
{
	struct path driver = link_target(path_format("%s/driver", device).text);

	if (guard_bar(device).bytes < manifest->guard_bytes)
		return refuse("PCI device %s: BAR %d does not hold the manifest's %" PRIu64
			      " bytes; run 'zebram harden' on the VM's XML again",
			      basename(device), ZSD_BAR, manifest->guard_bytes);
	if (*driver.text && strcmp(driver.text, ZSD_DRIVER) != 0)
		return refuse("PCI device %s: the driver %s has it; unbind that driver",
			      basename(device), driver.text);
	return OK;
}

enum outcome device_find(const struct manifest *manifest, struct pci_address *address)
{
	struct path pattern = path_format("%s/sys/devices/pci0000:00", sysroot);
	enum outcome outcome;
	glob_t found;

	for (unsigned int i = 0; i < manifest->hops; i++)
		pattern = path_format("%s/0000:??:%02x.%u", pattern.text,
				      manifest->pci_path[i].slot, manifest->pci_path[i].function);
	if (glob(pattern.text, 0, NULL, &found) == 0 && found.gl_pathc == 1) {
		snprintf(address->text, sizeof(address->text), "%s", basename(found.gl_pathv[0]));
		outcome = check_device(found.gl_pathv[0], manifest);
	} else {
		outcome = refuse(
			"the manifest names %s, but there is no such PCI device; run 'zebram harden' on the VM's XML again",
			pattern.text);
	}
	globfree(&found);
	return outcome;
}

static int set_number(const char *parameter, uint64_t value)
{
	return file_write(rooted(PARAMETERS "/%s", parameter), "%" PRIu64, value);
}

/* The module reads its parameters when a device is bound, so they must all be written first. */
static int set_parameters(const struct manifest *manifest, const struct config *config)
{
	int err = file_write(PARAMETERS "/profile", "%s", config->profile);

	if (!err)
		err = set_number("guard_bytes", manifest->guard_bytes);
	if (!err)
		err = set_number("line_budget", manifest->line_limit);
	if (!err)
		err = set_number("window_ms", manifest->window_ms);
	if (!err)
		err = set_number("cache_bytes", config->cache_bytes);
	if (!err)
		err = set_number("scrub_seconds", config->scrub_seconds);
	if (!err)
		err = set_number("size_bytes", config->size_bytes);
	return err;
}

static int set_override(const char *address, const char *driver)
{
	return file_write(rooted(PCI_DEVICES "/%s/driver_override", address), "%s\n", driver);
}

enum outcome device_up(const struct pci_address *address, const struct manifest *manifest,
		       const struct config *config)
{
	int err;

	if (!module_load(ZSD_MODULE))
		return refuse(
			"the zebram-swap module does not load; see 'dkms status' for this kernel, and dmesg for a refused signature");
	err = set_parameters(manifest, config);
	if (err)
		return refuse(PARAMETERS ": %s; use a module and a command of the same version",
			      strerror(-err));
	mtrr_allow_caching(guard_bar(rooted(PCI_DEVICES "/%s", address->text)).start);
	err = set_override(address->text, ZSD_DRIVER);
	if (!err)
		err = file_write(DRIVER "/bind", "%s", address->text);
	if (!err)
		return OK;

	set_override(address->text, "");
	if (err == ZSD_BAD_PROFILE)
		return bad_input(
			"profile '%s' is unknown, or unfit for swap; use default or paper, or see docs/reference/store.md",
			config->profile);
	return refuse("PCI device %s: the driver failed: %s; dmesg says why", address->text,
		      strerror(-err));
}

enum outcome device_down(void)
{
	struct path address = link_target(DEVICE_SYSFS "/device");
	int fd, err;

	if (!device_is_up())
		return OK;
	/* Held across the unbinding, so that nobody claims the device in between. */
	fd = open(DEVICE_NODE, O_RDONLY | O_EXCL | O_CLOEXEC);
	if (fd < 0)
		return refuse(DEVICE_NODE ": %s; unmount it, or stop what is built on it",
			      strerror(errno));
	err = file_write(DRIVER "/unbind", "%s", address.text);
	close(fd);
	if (!err)
		err = set_override(address.text, "");
	if (err)
		return refuse("PCI device %s: cannot unbind: %s; see dmesg", address.text,
			      strerror(-err));
	return OK;
}
