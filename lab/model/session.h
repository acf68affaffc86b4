/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The model joined to a machine's RAM, and the commands by which zebram_lab/dram.py steers it.
 * Nothing here knows QEMU. The caller serializes all calls.
 */
#ifndef ZEBRAM_MODEL_SESSION_H
#define ZEBRAM_MODEL_SESSION_H

#include <stdio.h>

#include "dram.h"
#include "ram.h"
#include "walk.h"

#define LINE_BYTES 64

/* Text that piles up until a command fetches it. */
struct session_log {
	FILE *stream;
	char *text;
	size_t bytes, lines;
};

struct session {
	struct ram ram;
	struct dram *dram; /* NULL from any change of settings until "start" */
	struct dram_config config;
	struct map map;
	struct dram_cluster *clusters;
	struct session_log flips, trace;
	bool tracing;  /* flushed accesses go to the trace, not to the model */
	bool watching; /* some pages are RAM_WATCHED */
	uint64_t started_ns;
	uint64_t conflict_ns; /* of real time, for which a row-buffer conflict holds up its CPU */
	struct walk_window walked; /* flushed accesses here reach the tables, and not the data */
	uint64_t stray_walks;	   /* that did not lead to the address that the CPU reached */
};

/* A session begins zeroed. */
void session_close(struct session *session);

void session_flushed_access(struct session *session, unsigned int cpu, uint64_t virt,
			    uint64_t phys);

/* Any other access, which counts if its page is watched. */
void session_plain_access(struct session *session, unsigned int cpu, uint64_t phys);

/* Changes @line. The reply ends with a line that is "ok" or starts with "error ". */
void session_command(struct session *session, char *line, FILE *reply);

/* For commands.c. */
int session_start(struct session *session, struct remap_error *error);
void session_stop(struct session *session);
void session_forget_clusters(struct session *session);

/* Empties @log, into @reply unless that is NULL. False if it had overflowed. */
bool session_log_drain(struct session_log *log, FILE *reply);

#endif
