/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flips that this host has seen, in a file of bounded size that only root can read. */
#ifndef ZEBRAM_FLIPS_RECORD_H
#define ZEBRAM_FLIPS_RECORD_H

#include "flips/flip.h"

#define RECORD_PATH "/var/lib/zebram/flips.json"
#define RECORD_MAX_FLIPS 4096

/* For what need not outlive a boot. */
#define FLIPS_RUN_FOLDER "/run/zebram/flips"

struct record {
	GArray *flips;		       /* struct flip, in the order in which they were last found */
	uint64_t totals[FLIP_SOURCES]; /* every finding ever, whether it was kept or not */
	uint64_t dropped;	       /* flips that there was no room for */
	json_object *swap_marks;       /* see swap_collect() */
};

struct record *record_new(void);
void record_free(struct record *record);
typedef struct record Record;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

/*
 * Adds the located flips in @found, and judges the record anew. A cell that flips again beside the
 * same neighbours keeps its entry. Afterwards @found has the same times and verdicts as the record.
 */
void record_add(struct record *record, GArray *found);

/* Counts findings that were too many to look at one by one. */
void record_overflow(struct record *record, enum flip_source source, uint64_t count);

/* Forgets the flips. The totals stay, since monitoring expects them never to fall. */
void record_clear(struct record *record);

/* Adds the record's public fields to @report. record_parse() reads them back. */
void record_to_json(const struct record *record, json_object *report);

/* The result has been judged. @title names the text in the error. */
struct record *record_parse(const char *title, const char *text, GError **error);
struct record *record_load(const char *path, GError **error);

/* The record at RECORD_PATH, which is empty if there is no file yet. Needs no lock. */
struct record *record_of_host(GError **error);

/*
 * Locks the host's record until the descriptor is closed, or returns -1. A caller that needs the
 * device's lock too takes that one first.
 */
int record_lock(GError **error);

/* Replaces RECORD_PATH atomically. The caller has held the lock since it read the record. */
bool record_save(const struct record *record, GError **error);

#endif
