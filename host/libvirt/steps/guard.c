// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Binds the domain's guard file to the path at which libvirt has QEMU open a <shmem>.
 *
 * That path is in /dev/shm, where any user can put a file, a link, a directory or a FUSE mount,
 * at any moment. So whatever is found there is never opened, followed or asked about itself,
 * which could block. It is only unmounted, unlinked or renamed.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "libvirt/parts/part.h"
#include "libvirt/steps/step.h"
#include "pool/domain.h"

#define SHMEM_FOLDER "/dev/shm"
/* A user who races us must win every round, and cannot see when one begins. */
#define MAX_ROUNDS 10000

static char *shmem_path(const char *name)
{
	return g_build_filename(SHMEM_FOLDER, name, NULL);
}

static bool unmount_all(const char *path, GError **error)
{
	while (!umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW))
		continue;
	if (errno == EINVAL || errno == ENOENT)
		return true;
	return step_failed(path, "run this as root", error);
}

/*
 * Moves our file @spare to @path. One call needs the name to be free and the other needs it to
 * be taken, and neither leaves it free for a moment, as removing and then creating would.
 */
static bool move_in(const char *spare, const char *path, GError **error)
{
	for (unsigned int round = 0; round < MAX_ROUNDS; round++) {
		if (!renameat2(AT_FDCWD, spare, AT_FDCWD, path, RENAME_EXCHANGE))
			return true;
		if (!renameat2(AT_FDCWD, spare, AT_FDCWD, path, RENAME_NOREPLACE))
			return true;
		if (!unmount_all(path, error))
			return false;
	}
	return refuse(error, "%s: another process keeps replacing it; end that process", path);
}

static bool displace(const char *path, GError **error)
{
	char spare[] = SHMEM_FOLDER "/displaced-by-zebram-XXXXXX";
	int fd = g_mkstemp_full(spare, O_WRONLY | O_CLOEXEC, 0);
	bool moved;

	if (fd < 0)
		return step_failed(spare, "make room in " SHMEM_FOLDER, error);
	close(fd);
	moved = move_in(spare, path, error);
	/* A directory with files stays under this name: root should not walk a user's tree. */
	(void)remove(spare);
	return moved;
}

/* Once the file is root's, the sticky directory keeps others from replacing it. */
static bool claim(const char *path, GError **error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);

	if (fd < 0)
		return displace(path, error);
	close(fd);
	return true;
}

bool shmem_unbind(const char *name, GError **error)
{
	g_autofree char *path = shmem_path(name);

	if (!unmount_all(path, error))
		return false;
	/* What cannot be unlinked is not ours, and the next start displaces it. */
	(void)unlink(path);
	return true;
}

bool shmem_bind(const struct vm_names *names, const char *file, const char *name, GError **error)
{
	g_autofree char *path = shmem_path(name);
	g_autofree char *files = ram_link(names);
	g_autofree char *source = g_build_filename(files, file, NULL);

	if (!shmem_unbind(name, error))
		return false;
	if (!claim(path, error))
		return false;
	if (mount(source, path, NULL, MS_BIND, NULL))
		return step_failed(path, "let the hook mount the domain's file there", error);
	return true;
}

static bool guard_start(const struct vm *vm, GError **error)
{
	return !guard_bytes(vm) ||
	       shmem_bind(&vm->names, DOMAIN_GUARD_FILE, vm->names.domain, error);
}

static bool guard_stop(const struct vm_names *names, GError **error)
{
	return shmem_unbind(names->domain, error);
}

const struct step guard_step = { .start = guard_start, .stop = guard_stop };
