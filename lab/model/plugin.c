// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The TCG plugin: -plugin dram-model.so,control=SOCKET. It passes accesses to a session, and
 * serves the session's commands on SOCKET.
 *
 * TCG has no cache and gives a flush no address. So an access is taken to reach DRAM if a later
 * instruction of its block flushes the same operand, and nothing else is instrumented unless
 * pages are watched.
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "qemu-api.h"
#include "session.h"
#include "x86.h"

#define MAX_BLOCK 512 /* instructions; TCG's own limit */

int qemu_plugin_version = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the session */
static struct session session;
static int control;
static atomic_bool want_all, instrument_all;

/* QEMU checks our version before it calls us, and no one version suits both old and new. */
__attribute__((constructor)) static void choose_version(void)
{
	if (dlsym(RTLD_DEFAULT, "qemu_plugin_mem_get_value"))
		qemu_plugin_version = 4;
}

/*
 * QEMU 7.2 adds where a RAM file lies among its blocks to where it lies in the machine's RAM,
 * and each is the size of the files before it. The session's RAM is settled before any access
 * matters, so this needs no lock.
 */
static bool correct_old_address(uint64_t *phys)
{
	uint64_t size = session.ram.file_bytes;

	if (!size || *phys / size % 2)
		return false;
	*phys = ram_address(&session.ram, *phys / size / 2 * size + *phys % size);
	return true;
}

static bool find_address(uint32_t access, uint64_t virt, uint64_t *phys)
{
	const struct tcg_target *target = qemu_plugin_get_hwaddr(access, virt);

	if (!target || qemu_plugin_hwaddr_is_io(target))
		return false;
	*phys = qemu_plugin_hwaddr_phys_addr(target);
	return qemu_plugin_version > 1 || correct_old_address(phys);
}

static void on_flushed_access(unsigned int cpu, uint32_t access, uint64_t virt, void *unused)
{
	uint64_t phys;

	if (!find_address(access, virt, &phys))
		return;
	pthread_mutex_lock(&lock);
	session_flushed_access(&session, cpu, virt, phys);
	pthread_mutex_unlock(&lock);
}

/* A copy goes through a line in several steps, which are one transfer. */
static void on_plain_access(unsigned int cpu, uint32_t access, uint64_t virt, void *unused)
{
	static uint64_t last_lines[DRAM_MAX_CPUS][2];
	uint64_t *last = &last_lines[cpu % DRAM_MAX_CPUS][qemu_plugin_mem_is_store(access)];
	uint64_t phys;

	if (*last == virt / LINE_BYTES)
		return;
	*last = virt / LINE_BYTES;
	if (!find_address(access, virt, &phys) || !ram_is_marked(&session.ram, phys, RAM_WATCHED))
		return;
	pthread_mutex_lock(&lock);
	session_plain_access(&session, cpu, phys);
	pthread_mutex_unlock(&lock);
}

static struct x86_instruction decode(const struct tcg_instruction *instruction)
{
	uint8_t bytes[X86_MAX_BYTES];

	if (qemu_plugin_version == 1)
		return x86_decode(tcg_instruction_bytes(instruction),
				  qemu_plugin_insn_size(instruction));
	return x86_decode(bytes, tcg_copy_instruction(instruction, bytes, sizeof(bytes)));
}

static void register_callbacks(uint64_t id);

/* Code that is already translated has the wrong callbacks once watching starts or ends. */
static void follow_watching(uint64_t id, unsigned int cpu)
{
	if (want_all != instrument_all)
		qemu_plugin_reset(id, register_callbacks);
}

static void on_translation(uint64_t id, struct tcg_block *block)
{
	uint64_t flushed[MAX_BLOCK]; /* operands that still lack their move */
	size_t pending = 0;

	for (size_t i = qemu_plugin_tb_n_insns(block); i--;) {
		struct tcg_instruction *instruction = qemu_plugin_tb_get_insn(block, i);
		struct x86_instruction decoded = decode(instruction);
		tcg_access_fn *callback = instrument_all ? on_plain_access : NULL;

		if (decoded.kind == X86_FLUSH && pending < MAX_BLOCK)
			flushed[pending++] = decoded.operand;
		for (size_t j = 0; decoded.kind == X86_MOVE && j < pending; j++)
			if (flushed[j] == decoded.operand) {
				flushed[j] = flushed[--pending];
				callback = on_flushed_access;
				break;
			}
		if (callback)
			qemu_plugin_register_vcpu_mem_cb(instruction, callback, TCG_NO_REGISTERS,
							 TCG_LOADS_AND_STORES, NULL);
	}
}

static void register_callbacks(uint64_t id)
{
	instrument_all = want_all;
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_vcpu_resume_cb(id, follow_watching);
}

static void *serve(void *unused)
{
	FILE *requests = fdopen(control, "r"), *replies = fdopen(dup(control), "w");
	char *line = NULL;
	size_t room = 0;

	if (!requests || !replies)
		err(1, "DRAM model");
	while (getline(&line, &room, requests) > 0) {
		if (!strcmp(line, "settled\n")) {
			fprintf(replies, "%d\nok\n", want_all == instrument_all);
		} else {
			pthread_mutex_lock(&lock);
			session_command(&session, line, replies);
			want_all = session.watching;
			pthread_mutex_unlock(&lock);
		}
		fflush(replies);
	}
	free(line);
	fclose(requests);
	fclose(replies);
	return NULL;
}

/* QEMU's signals are for its own threads. */
static int start_server(void)
{
	sigset_t all, saved;
	pthread_t thread;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	error = pthread_create(&thread, NULL, serve, NULL);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return error;
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (argc != 1 || sscanf(argv[0], "control=%107[^\n]", address.sun_path) != 1) {
		warnx("DRAM model: its one argument is control=SOCKET");
		return -1;
	}
	control = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (control < 0 || connect(control, (struct sockaddr *)&address, sizeof(address))) {
		warn("DRAM model: %s", address.sun_path);
		return -1;
	}
	register_callbacks(id);
	return start_server();
}
