// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * --swap host: a virtio disk that zebram-swapd serves, and an anchor. libvirt takes a network
 * disk to be reachable from anywhere, and would save or migrate the VM without the pages on
 * it. The anchor is a <shmem role="peer">, the smallest device for which it refuses to.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/file.h"
#include "core/size.h"
#include "libvirt/feature.h"
#include "libvirt/journal.h"
#include "libvirt/memory.h"
#include "libvirt/paths.h"
#include "swapd/interface.h"
#include "throttle/throttle.h"

/* libvirt sorts disks by this name. Coming last, ours is never the one to boot from. */
#define TARGET "vdzz"
#define TITLE "swap disk or that disk's <shmem>"
#define OUR_DISKS "devices/disk[serial='" SWAPD_LABEL "']"
#define OUR_ANCHORS "devices/shmem[" IS_ANCHOR "]"
#define ANY_OF_OURS OUR_DISKS " | " OUR_ANCHORS

#define ANCHOR_MIB 1
#define STOP_TRIES 100
#define STOP_PAUSE_US 100000

static bool swapd_wanted(const struct vm *vm)
{
	return vm->settings.swap == VM_SWAP_HOST;
}

static char *swapd_socket(const struct vm_names *names)
{
	return g_strdup_printf(SWAPD_SOCKET, names->key);
}

/* Keeps the place on the guest's bus that libvirt gave the device before. */
static void keep_address(xmlNode *device, xmlNode *old)
{
	xmlNode *address = old ? xml_find(old, "address") : NULL;

	if (address)
		xml_insert(device, NULL, xmlDocCopyNode(address, device->doc, 1));
}

static xmlNode *add_disk(struct vm *vm, xmlNode *devices)
{
	g_autofree char *socket = swapd_socket(&vm->names);
	xmlNode *disk = xml_append(devices, "disk");
	xmlNode *driver = xml_append(disk, "driver");
	xmlNode *source = xml_append(disk, "source");
	xmlNode *host = xml_append(source, "host");
	xmlNode *target = xml_append(disk, "target");

	xml_set(disk, "type", "network");
	xml_set(disk, "device", "disk");
	xml_set(disk, "snapshot", "no");
	xml_set(driver, "name", "qemu");
	xml_set(driver, "type", "raw");
	xml_set(driver, "error_policy", "report");
	xml_set(driver, "discard", "unmap");
	xml_set(source, "protocol", "nbd");
	xml_set(host, "transport", "unix");
	xml_set(host, "socket", socket);
	xml_set(target, "dev", TARGET);
	xml_set(target, "bus", "virtio");
	xml_set(xml_append(disk, "serial"), NULL, SWAPD_LABEL);
	journal_added(vm->journal, disk, "serial");
	return disk;
}

static xmlNode *add_anchor(struct vm *vm, xmlNode *devices)
{
	xmlNode *anchor = journal_add(vm->journal, devices, "shmem", "name", vm->names.anchor);
	xmlNode *size;

	xml_set(anchor, "role", "peer");
	xml_set(xml_append(anchor, "model"), "type", "ivshmem-plain");
	size = xml_append(anchor, "size");
	xml_set(size, "unit", "M");
	xml_set(size, NULL, G_STRINGIFY(ANCHOR_MIB));
	return anchor;
}

static bool swapd_add(struct vm *vm, const struct vm *old, GError **error)
{
	xmlNode *taken = xml_find(vm->root, "devices/disk/target[@dev='" TARGET "']"), *devices;

	if (taken)
		return refuse(error,
			      "line %ld: --swap host needs the target " TARGET
			      "; give this disk another",
			      xmlGetLineNo(taken));
	devices = journal_open(vm->journal, vm->root, "devices", NULL, NULL);
	keep_address(add_disk(vm, devices), xml_find(old->root, OUR_DISKS));
	keep_address(add_anchor(vm, devices), xml_find(old->root, OUR_ANCHORS));
	return true;
}

static bool disk_is_intact(const struct vm *vm)
{
	g_autofree char *wanted = swapd_socket(&vm->names);
	g_autofree char *socket = xml_get(
		xml_find(vm->root, OUR_DISKS "[@type='network'][driver/@type='raw'][not(transient)]"
					     "/source[@protocol='nbd']/host[@transport='unix']"),
		"socket");

	return !g_strcmp0(socket, wanted);
}

static bool anchor_is_intact(const struct vm *vm)
{
	xmlNode *size = xml_find(vm->root, OUR_ANCHORS "[@role='peer'][not(server)]"
						       "[model/@type='ivshmem-plain']/size");
	g_autofree char *name = size ? xml_get(size->parent, "name") : NULL;
	uint64_t bytes;

	return !g_strcmp0(name, vm->names.anchor) && memory_size(size, NULL, &bytes, NULL) &&
	       bytes == ANCHOR_MIB << 20;
}

static bool swapd_verify(const struct vm *vm, GError **error)
{
	g_autoptr(GPtrArray) devices = xml_select(vm->root, ANY_OF_OURS);

	if (devices->len == 2 && disk_is_intact(vm) && anchor_is_intact(vm))
		return true;
	return feature_mismatch(TITLE, error);
}

static const char *swapd_note(const struct vm *vm)
{
	return "the guest can swapon /dev/disk/by-id/virtio-" SWAPD_LABEL
	       "; its server takes about 4% of that disk's size in safe rows, and the VM cannot be saved or migrated";
}

static void swapd_request(const struct vm *vm, struct domain_request *request)
{
	uint64_t ram = 0;

	/* The XML has been verified, so this cannot fail. */
	memory_total(vm, &ram, NULL);
	request->guard_bytes = domain_swap_bytes(ram, guard_percent(&vm->settings));
	request->unpadded = true;
	domain_request_add(request, SWAPD_SAFE_FILE, swapd_safe_bytes(request->guard_bytes, 1), 0);
	domain_request_add(request, vm->names.anchor, ANCHOR_MIB * MIB, 0);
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
		return file_failed(directory, "start the VM again", error);
	while ((file = g_dir_read_name(files))) {
		g_autofree char *path = g_build_filename(directory, file, NULL);

		if (is_servers(file) == servers && !file_remove(path, error))
			return false;
	}
	return true;
}

/* QEMU and the server each get a mount from which the other's files are deleted. */
static bool share_out_files(const struct vm_names *names, GError **error)
{
	g_autofree char *servers = g_strdup_printf(SWAPD_FILES, names->key);

	if (!hide_files(names->files, true, error))
		return false;
	if (mkdir(servers, 0700))
		return file_failed(servers, "make room in /run", error);
	return domain_mount(names->domain, servers, 0, 0, error) &&
	       hide_files(servers, false, error) &&
	       shmem_bind(names, names->anchor, names->anchor, error);
}

static bool give_socket_to_qemu(const struct vm_names *names, GError **error)
{
	g_autofree char *socket = swapd_socket(names);
	struct stat owner;

	/* The directory is the server's, so a link in it is not followed. */
	if (stat(names->files, &owner) || lchown(socket, owner.st_uid, owner.st_gid))
		return file_failed(socket, "start the VM again", error);
	return true;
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
	return share_out_files(&vm->names, error) && start_server(&vm->names, error) &&
	       give_socket_to_qemu(&vm->names, error);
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
	       domain_unmount(servers, error) && file_remove(servers, error);
}

DEFINE_FEATURE(
	swapd, .stage = STAGE_DEVICES, .wanted = swapd_wanted, .ours = ANY_OF_OURS, .title = TITLE,
	.if_taken = "the serial number " SWAPD_LABEL
		    " and <shmem> names that start with 'zebram-' are ours; change or remove it",
	.add = swapd_add, .verify = swapd_verify, .note = swapd_note, .request = swapd_request,
	.start = swapd_start, .stop = swapd_stop);
