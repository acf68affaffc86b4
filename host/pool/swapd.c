// SPDX-License-Identifier: GPL-2.0-or-later
/* Root reads here what a process wrote that serves an untrusted guest, so nothing is assumed. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "core/file.h"
#include "pool/domain.h"
#include "pool/swapd.h"

/* The hook names a VM's domain with this and the VM's key. */
#define DOMAIN_PREFIX "zebram-"
#define RESTART "shut the VM down and start it again"

bool swapd_serves(const struct domain *domain)
{
	return !domain->dying && g_str_has_prefix(domain->name, DOMAIN_PREFIX) &&
	       domain_find_region(domain, SWAPD_SAFE_FILE) &&
	       domain_find_region(domain, DOMAIN_GUARD_FILE);
}

static bool damaged(const char *path, GError **error)
{
	return refuse(error, "%s: is not a status that this zebram can read; " RESTART, path);
}

/*
 * The directory is the server's, but its parents are root's, so only the last part of the path can
 * be a trap. A link is not followed, and a FIFO or a lease cannot make the open wait. The file is
 * copied and not mapped, so that it cannot change or shrink once it has been checked.
 */
static bool read_whole(const char *path, struct swapd_status *status, GError **error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat file;

	if (fd < 0 && errno == ENOENT)
		return refuse(error, "%s: is missing, so the swap server has ended or is old; %s",
			      path, RESTART);
	if (fd < 0 || fstat(fd, &file))
		return file_failed(path, errno == EACCES ? "run this as root" : RESTART, error);
	if (!S_ISREG(file.st_mode) || file.st_size != sizeof(*status))
		return damaged(path, error);
	if (read(fd, status, sizeof(*status)) != sizeof(*status))
		return damaged(path, error);
	return true;
}

static bool flip_is_sound(const struct swapd_flip *flip, uint64_t guard_bytes)
{
	if (!flip->bytes || flip->bytes > SWAPD_MAX_RECORD_BYTES || flip->bits > 8 * flip->bytes)
		return false;
	return flip->offset < guard_bytes && flip->bytes <= guard_bytes - flip->offset;
}

static bool check(const char *path, const struct swapd_status *status, uint64_t guard_bytes,
		  GError **error)
{
	if (status->version != SWAPD_STATUS_VERSION)
		return damaged(path, error);
	for (uint64_t i = 0; i < MIN(status->nr_flips, SWAPD_STATUS_FLIPS); i++)
		if (!flip_is_sound(&status->flips[i], guard_bytes))
			return damaged(path, error);
	return true;
}

struct swapd_status *swapd_status_load(const char *path, uint64_t guard_bytes, GError **error)
{
	g_autofree struct swapd_status *status = g_new0(struct swapd_status, 1);

	if (!read_whole(path, status, error) || !check(path, status, guard_bytes, error))
		return NULL;
	return g_steal_pointer(&status);
}

struct swapd_status *swapd_status_read(const struct domain *domain, GError **error)
{
	const struct region *guard = domain_find_region(domain, DOMAIN_GUARD_FILE);
	g_autofree char *path = g_strdup_printf(SWAPD_STATUS, domain->name + strlen(DOMAIN_PREFIX));

	return swapd_status_load(path, guard->bytes, error);
}
