// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Lets features act on QEMU's process before the guest's first instruction, for which libvirt
 * has no hook: "start" comes before the fork, and "started" after the vCPUs have been let go.
 *
 * QEMU reads two fw_cfg files while it sets the machine up. The first, the gate, is a FIFO,
 * so QEMU waits there for the keeper, a child of the hook. The second, the pass, is a
 * directory until the keeper's work is done. If the keeper fails or dies, QEMU cannot load
 * it and exits.
 *
 * An adopted VM has no such entries. There the library in QEMU waits at a FIFO in its HOME,
 * to which our gate is a link, and goes on only if it reads the keeper's consent.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "core/file.h"
#include "cover/adopted.h"
#include "libvirt/feature.h"
#include "libvirt/paths.h"
#include "libvirt/journal.h"
#include "libvirt/qemu.h"

#define GATE_NAME "opt/zebram/gate"
#define PASS_NAME "opt/zebram/pass"
#define POLL_MICROSECONDS 20000
#define TITLE "pair of fw_cfg entries " GATE_NAME " and " PASS_NAME
#define OUR_ENTRIES "sysinfo[@type='fwcfg']/entry[@name='" GATE_NAME "' or @name='" PASS_NAME "']"

static bool gate_add(struct vm *vm, const struct vm *old, GError **error)
{
	xmlNode *sysinfo = journal_open(vm->journal, vm->root, "sysinfo", "type", "fwcfg");

	xml_set(journal_add(vm->journal, sysinfo, "entry", "name", GATE_NAME), "file",
		vm->names.gate);
	xml_set(journal_add(vm->journal, sysinfo, "entry", "name", PASS_NAME), "file",
		vm->names.pass);
	return true;
}

static bool reads(const xmlNode *entry, const char *path)
{
	g_autofree char *file = xml_get(entry, "file");

	return !g_strcmp0(file, path);
}

static bool gate_verify(const struct vm *vm, GError **error)
{
	g_autoptr(GPtrArray) entries = xml_select(vm->root, OUR_ENTRIES);

	if (vm->adopted)
		return true;
	if (entries->len == 2 && reads(entries->pdata[0], vm->names.gate) &&
	    reads(entries->pdata[1], vm->names.pass))
		return true;
	return feature_mismatch(TITLE, error);
}

pid_t fork_from_hook(GError **error)
{
	pid_t child = fork();

	if (child < 0)
		file_failed("fork", "raise libvirt's limit on processes", error);
	if (child)
		return child;
	/* libvirt waits until nobody holds the hook's output open. */
	setsid();
	closelog();
	closefrom(0);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (open("/dev/null", O_RDWR) != fd)
			_exit(EXIT_FAILURE);
	openlog("zebram", LOG_PID, LOG_DAEMON);
	return 0;
}

/* Its process exists earlier, as a fork of libvirt, which has other arguments. */
static bool runs_qemu(pid_t pid, const char *gate)
{
	g_auto(GStrv) arguments = pid ? process_arguments(pid) : NULL;

	for (char **argument = arguments; argument && *argument; argument++)
		if (strstr(*argument, gate))
			return true;
	return false;
}

/*
 * The QEMU that waits at the gate, or 0 if the start has ended, which a blocking open() would
 * miss. An earlier reader is libvirt, which opens the gate while it changes its owner.
 */
static pid_t wait_for_qemu(const struct vm *vm, ino_t inode, int *gate)
{
	struct stat now;
	pid_t qemu = 0;

	while (!stat(vm->names.gate, &now) && now.st_ino == inode) {
		if (!qemu)
			qemu = qemu_pid(vm->name);
		if (qemu && (vm->adopted || runs_qemu(qemu, vm->names.gate)))
			*gate = open(vm->names.gate, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
		if (*gate >= 0)
			return qemu;
		g_usleep(POLL_MICROSECONDS);
	}
	return 0;
}

static bool admit(const struct vm *vm, pid_t qemu, int gate, GError **error)
{
	const char consent = ADOPTED_PASS;

	if (!features_launched(vm, qemu, error))
		return false;
	if (!vm->adopted)
		return file_remove(vm->names.pass, error) &&
		       file_replace(vm->names.pass, "1", 1, error);
	if (write(gate, &consent, 1) != 1)
		return file_failed(vm->names.gate, "start the VM again", error);
	return true;
}

/* The gate stays open until we exit, and QEMU reads until then. */
static G_NORETURN void keep(const struct vm *vm, ino_t inode)
{
	g_autoptr(GError) error = NULL;
	int gate = -1;
	pid_t qemu = wait_for_qemu(vm, inode, &gate);

	if (qemu && !admit(vm, qemu, gate, &error))
		syslog(LOG_ERR, "VM '%s': %s", vm->name, error->message);
	_exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool make_gate_in_home(const struct vm *vm, GError **error)
{
	g_autofree char *home = home_find(vm, error);
	g_autofree char *fifo = NULL;
	struct stat owner;

	if (!home)
		return false;
	fifo = g_build_filename(home, ADOPTED_GATE, NULL);
	if (symlink(fifo, vm->names.gate) || mkfifo(fifo, 0600) || stat(home, &owner) ||
	    lchown(fifo, owner.st_uid, owner.st_gid))
		return file_failed(fifo, "remove what is there", error);
	return true;
}

static bool make_gate(const struct vm *vm, GError **error)
{
	if (vm->adopted)
		return make_gate_in_home(vm, error);
	if (mkdir(vm->names.pass, 0755) || mkfifo(vm->names.gate, 0600))
		return file_failed(vm->names.folder, "make room in /run", error);
	return true;
}

static bool gate_start(const struct vm *vm, GError **error)
{
	struct stat gate;
	pid_t keeper;

	if (!make_gate(vm, error))
		return false;
	if (stat(vm->names.gate, &gate))
		return file_failed(vm->names.gate, "start the VM again", error);
	keeper = fork_from_hook(error);
	if (!keeper)
		keep(vm, gate.st_ino);
	return keeper > 0;
}

static bool gate_stop(const struct vm_names *names, GError **error)
{
	g_autofree char *fifo = g_file_read_link(names->gate, NULL);

	if (fifo && !file_remove(fifo, error))
		return false;
	return file_remove(names->gate, error) && file_remove(names->pass, error);
}

DEFINE_FEATURE(gate, .stage = STAGE_GATE, .wanted = features_need_gate, .ours = OUR_ENTRIES,
	       .title = TITLE,
	       .if_taken = "the fw_cfg names " GATE_NAME " and " PASS_NAME
			   " are ours; remove the entry",
	       .add = gate_add, .verify = gate_verify, .start = gate_start, .stop = gate_stop);
