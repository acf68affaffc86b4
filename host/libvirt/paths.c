// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "core/file.h"
#include "libvirt/paths.h"

#define DEFAULT_BASE "/var/lib/libvirt/qemu/ram"
#define SETTING "(?:^|[\\r\\n])[ \\t]*memory_backing_dir\\s*=\\s*([\"'])(.*?)\\1"
#define HOME_PREFIX "/var/lib/libvirt/qemu/domain-"
#define SHORT_NAME 20

static char *base_of(const char *qemu_conf)
{
	g_autoptr(GRegex) setting = g_regex_new(SETTING, G_REGEX_RAW, 0, NULL);
	g_autofree char *text = file_read_value(qemu_conf);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *directory = NULL;

	if (!text || !g_regex_match(setting, text, 0, &match))
		return g_strdup(DEFAULT_BASE);
	directory = g_match_info_fetch(match, 2);
	return g_build_filename(directory, "libvirt/qemu", NULL);
}

/* A directory whose name is @prefix, the VM's id, and the start of its name. NULL if there is none. */
static char *find_directory(const char *prefix, unsigned int id, const char *name)
{
	const char *end = g_utf8_offset_to_pointer(name, MIN(g_utf8_strlen(name, -1), SHORT_NAME));
	/* libvirt cuts the name by characters or by bytes, as its locale has it. */
	const int lengths[] = { end - name, SHORT_NAME };

	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		g_autofree char *path = g_strdup_printf("%s%u-%.*s", prefix, id, lengths[i], name);

		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			return g_steal_pointer(&path);
	}
	return NULL;
}

char *ramdir_find(const char *qemu_conf, unsigned int id, const char *name, GError **error)
{
	g_autofree char *base = base_of(qemu_conf);
	g_autofree char *prefix = g_strconcat(base, "/", NULL);
	char *path = find_directory(prefix, id, name);

	if (!path)
		(void)refuse(
			error,
			"libvirt made no directory for its RAM in %s; if memory_backing_dir in %s has changed, restart libvirt",
			base, qemu_conf);
	return path;
}

char *home_find(const struct vm *vm, GError **error)
{
	char *path = find_directory(HOME_PREFIX, xml_get_number(vm->root, "id"), vm->name);

	if (!path)
		(void)refuse(error, "libvirt made no directory " HOME_PREFIX
				    "ID-NAME for it; use the system's libvirt, qemu:///system");
	return path;
}

/*
 * A <shmem> is a file in /dev/shm, where any user can put a file, a link, a directory or a FUSE
 * mount, at any moment. So whatever is found there is never opened, followed or asked about
 * itself, which could block. It is only unmounted, unlinked or renamed.
 */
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
	return file_failed(path, "run this as root", error);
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
		return file_failed(spare, "make room in " SHMEM_FOLDER, error);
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
	g_autofree char *source = g_build_filename(names->files, file, NULL);

	if (!shmem_unbind(name, error))
		return false;
	if (!claim(path, error))
		return false;
	if (mount(source, path, NULL, MS_BIND, NULL))
		return file_failed(path, "let the hook mount the domain's file there", error);
	return true;
}
