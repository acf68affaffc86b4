// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "greeting.h"
#include "session.h"

#define MAX_LOG_LINES (1 << 22)

/* Where to print one more line, or NULL if there is no room. */
static FILE *log_line(struct session_log *log)
{
	if (!log->stream)
		log->stream = open_memstream(&log->text, &log->bytes);
	return ++log->lines <= MAX_LOG_LINES ? log->stream : NULL;
}

bool session_log_drain(struct session_log *log, FILE *reply)
{
	bool whole = log->stream ? !fclose(log->stream) : !log->lines;

	whole &= log->lines <= MAX_LOG_LINES;
	if (reply && whole && log->text)
		fputs(log->text, reply);
	free(log->text);
	*log = (struct session_log){ 0 };
	return whole;
}

static void on_leak(void *context, const struct dram_cell *cell)
{
	struct session *session = context;
	uint8_t *byte = ram_byte(&session->ram, cell->phys);
	bool applied = !ram_is_marked(&session->ram, cell->phys, RAM_SPARED);
	FILE *log;

	if (!byte || (*byte >> cell->bit & 1) == cell->to)
		return;
	if (applied)
		__atomic_fetch_xor(byte, 1 << cell->bit, __ATOMIC_RELAXED);
	log = log_line(&session->flips);
	if (log)
		fprintf(log, "%" PRIu64 " %d %d %d\n", cell->phys, cell->bit, cell->to, applied);
}

static uint64_t real_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

int session_start(struct session *session, struct remap_error *error)
{
	session_stop(session);
	session->config.clusters = session->clusters;
	session->config.on_leak = on_leak;
	session->config.context = session;
	session->started_ns = real_ns();
	return dram_create(&session->dram, &session->config, error);
}

void session_stop(struct session *session)
{
	dram_destroy(session->dram);
	session->dram = NULL;
	session_log_drain(&session->flips, NULL);
}

void session_forget_clusters(struct session *session)
{
	while (session->config.cluster_count)
		free(session->clusters[--session->config.cluster_count].cells);
	free(session->clusters);
	session->clusters = NULL;
}

void session_close(struct session *session)
{
	session_stop(session);
	session_forget_clusters(session);
	session_log_drain(&session->trace, NULL);
	ram_close(&session->ram);
	registers_unmap(session->config.registers);
}

static bool answer_greeting(uint8_t *word, uint64_t phys)
{
	const uint64_t ask = GREETING_ASK, answer = GREETING_ANSWER;

	if (phys % (1 << MAP_FRAME_BITS) != GREETING_OFFSET || memcmp(word, &ask, sizeof(ask)) != 0)
		return false;
	memcpy(word, &answer, sizeof(answer));
	return true;
}

static void trace(struct session *session, uint64_t virt, uint64_t phys)
{
	struct dram_place place;
	FILE *log;

	if (dram_locate(session->dram, phys, &place) && (log = log_line(&session->trace)))
		fprintf(log, "%" PRIu64 " %" PRIu64 " %u %u\n", virt, phys, place.bank,
			place.position);
}

/* The machine's clocks run on real time, so a program inside can see only a real delay. */
static void stall(uint64_t ns)
{
	uint64_t start = real_ns();

	while (real_ns() - start < ns)
		;
}

static void reach_dram(struct session *session, uint64_t virt, const struct dram_access *access)
{
	uint64_t conflicts = dram_counts(session->dram).conflicts;

	if (session->tracing)
		trace(session, virt, access->phys);
	else
		dram_access(session->dram, access);
	if (session->conflict_ns && dram_counts(session->dram).conflicts > conflicts)
		stall(session->conflict_ns);
}

/*
 * The worst case for the tables: no TLB or cache holds any level, and no row stays open. The data
 * is taken to be cached, so that every flip is the walk's doing. A walk counts only if it ends
 * where the CPU's own did, which shows that these are the tables in use.
 */
static void reach_tables(struct session *session, unsigned int cpu, uint64_t virt, uint64_t phys)
{
	const struct walk_window *window = &session->walked;
	uint64_t guest_phys = window->guest_phys + (virt - window->virt);
	struct dram_access access = { .cpu = cpu, .closes_row = true };
	struct walk walk;

	if (!walk_tables(&session->ram, window->root, guest_phys, &walk) || walk.phys != phys) {
		session->stray_walks++;
		return;
	}
	for (unsigned int i = 0; i < walk.count; i++) {
		access.phys = walk.entries[i];
		reach_dram(session, virt, &access);
	}
}

void session_flushed_access(struct session *session, unsigned int cpu, uint64_t virt, uint64_t phys)
{
	uint8_t *byte = ram_byte(&session->ram, phys);

	if (!session->dram || !byte || answer_greeting(byte, phys))
		return;
	if (virt - session->walked.virt < session->walked.bytes)
		reach_tables(session, cpu, virt, phys);
	else
		reach_dram(session, virt, &(struct dram_access){ .phys = phys, .cpu = cpu });
}

/*
 * The worst case: no cache keeps the line and no row stays open. Such accesses are paced by
 * software that sleeps on the machine's clock, which is real time, so that is their clock too.
 */
void session_plain_access(struct session *session, unsigned int cpu, uint64_t phys)
{
	struct dram_access access = { .phys = phys, .cpu = cpu, .closes_row = true };

	if (!session->dram || !ram_is_marked(&session->ram, phys, RAM_WATCHED))
		return;
	access.not_before_ns = real_ns() - session->started_ns;
	dram_access(session->dram, &access);
}
