// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * --swap host: runs the VM's zebram-swapd. QEMU and the server each get a mount of the domain
 * from which the other's files are deleted, which affects that mount alone.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/size.h"
#include "libvirt/parts/part.h"
#include "libvirt/steps/step.h"
#include "pool/domain.h"
#include "swapd/interface.h"
#include "throttle/throttle.h"

#define STOP_TRIES 100
#define STOP_PAUSE_US 100000

void swapd_extend_request(const struct vm *vm, struct domain_request *request,
			  struct domain_file *files)
{
	int node = files[0].node;

	if (vm->settings.swap != VM_SWAP_HOST)
		return;
	/* No guest maps the guard file, so it needs no padding. */
	request->guard_bytes = domain_request_bytes(request);
	request->unpadded = true;
	files[request->nr_files++] =
		(struct domain_file){ SWAPD_SAFE_FILE, swapd_safe_bytes(request->guard_bytes, 1),
				      node, 0 };
	files[request->nr_files++] =
		(struct domain_file){ vm->names.anchor, ANCHOR_MIB * MIB, node, 0 };
}

/* What it printed, or NULL if it failed. */
static char *systemctl(const struct vm_names *names, const char *arguments)
{
	g_autofree char *command =
		g_strdup_printf("systemctl %s " SWAPD_UNIT, arguments, names->key);
	g_autofree char *output = NULL;
	g_autofree char *complaint = NULL;
	int status;

	if (!g_spawn_command_line_sync(command, &output, &complaint, &status, NULL) || status)
		return NULL;
	return g_strchomp(g_steal_pointer(&output));
}

static pid_t server_pid(const struct vm_names *names)
{
	g_autofree char *pid = systemctl(names, "show --value --property=MainPID");

	return pid ? atoi(pid) : 0;
}

static bool is_servers(const char *file)
{
	return g_str_equal(file, SWAPD_SAFE_FILE) || g_str_equal(file, DOMAIN_GUARD_FILE);
}

static bool hide_files(const char *directory, bool servers, GError **error)
{
	g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
	const char *file;

	if (!files)
		return step_failed(directory, "start the VM again", error);
	while ((file = g_dir_read_name(files))) {
		g_autofree char *path = g_build_filename(directory, file, NULL);

		if (is_servers(file) == servers && !step_remove(path, error))
			return false;
	}
	return true;
}

static bool share_out_files(const struct vm_names *names, GError **error)
{
	g_autofree char *servers = g_strdup_printf(SWAPD_FILES, names->key);
	g_autofree char *qemus = ram_link(names);

	if (!hide_files(qemus, true, error))
		return false;
	if (mkdir(servers, 0700))
		return step_failed(servers, "make room in /run", error);
	return domain_mount(names->domain, servers, 0, 0, error) &&
	       hide_files(servers, false, error) &&
	       shmem_bind(names, names->anchor, names->anchor, error);
}

static bool give_socket_to_qemu(const struct vm_names *names, GError **error)
{
	g_autofree char *socket = swapd_socket(names);
	g_autofree char *qemus = ram_link(names);
	struct stat owner;

	/* The directory is the server's, so a link in it is not followed. */
	return (!stat(qemus, &owner) && !lchown(socket, owner.st_uid, owner.st_gid)) ||
	       step_failed(socket, "start the VM again", error);
}

static bool start_server(const struct vm_names *names, GError **error)
{
	g_autofree char *started = systemctl(names, "start");
	pid_t pid = started ? server_pid(names) : 0;

	if (!pid)
		return refuse(error,
			      "its swap server did not start; see 'journalctl -u " SWAPD_UNIT
			      "', or harden it with another --swap",
			      names->key);
	return throttle_join(names->domain, pid, error);
}

static bool swapd_start(const struct vm *vm, GError **error)
{
	return vm->settings.swap != VM_SWAP_HOST ||
	       (share_out_files(&vm->names, error) && start_server(&vm->names, error) &&
		give_socket_to_qemu(&vm->names, error));
}

static bool server_is_gone(const struct vm_names *names)
{
	g_autofree char *state = systemctl(names, "show --value --property=ActiveState");

	return !state || g_str_equal(state, "inactive") || g_str_equal(state, "failed");
}

/*
 * It ends by itself when QEMU hangs up, so this is for a QEMU that never connected. A stop
 * job would not do: while the host shuts down, that waits for libvirt, which waits for us.
 */
static bool end_server(const struct vm_names *names, GError **error)
{
	for (unsigned int i = 0; i < STOP_TRIES; i++) {
		if (server_is_gone(names))
			return true;
		g_free(systemctl(names, i ? "kill --signal=KILL" : "kill"));
		g_usleep(STOP_PAUSE_US);
	}
	return refuse(error, "its swap server does not end; see 'systemctl status " SWAPD_UNIT "'",
		      names->key);
}

static bool swapd_stop(const struct vm_names *names, GError **error)
{
	g_autofree char *servers = g_strdup_printf(SWAPD_FILES, names->key);

	/* Made first and removed last. */
	if (!g_file_test(servers, G_FILE_TEST_EXISTS))
		return true;
	return end_server(names, error) && shmem_unbind(names->anchor, error) &&
	       domain_unmount(servers, error) && step_remove(servers, error);
}

const struct step swapd_step = { .start = swapd_start, .stop = swapd_stop };
