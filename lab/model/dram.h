/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A fault model of DRAM. It is told of accesses by physical address, and says which bits flip.
 * It knows nothing of owners, makes no system call and takes no lock.
 *
 * Each activation of a row disturbs the rows within reach in its bank. A row's weak cells give
 * way one by one as the disturbance within one refresh window grows from the threshold to
 * twice the threshold.
 */
#ifndef ZEBRAM_MODEL_DRAM_H
#define ZEBRAM_MODEL_DRAM_H

#include "registers.h"
#include "remapper/map.h"

#define DRAM_MAX_REACH 8
#define DRAM_MAX_CPUS 64
#define DRAM_MAX_TRR 32
#define DRAM_PAGE_BITS (8U << MAP_FRAME_BITS)
#define DRAM_FULL_WEIGHT 65536

/* A bit that can change in one direction only. */
struct dram_cell {
	uint64_t phys;
	uint8_t bit;
	bool to; /* false for a true cell, which leaks from 1 to 0; true for an anti cell */
};

/* Cells that were measured to flip together. Their addresses are offsets into a page. */
struct dram_cluster {
	struct dram_cell *cells;
	size_t count;
};

struct dram_config {
	const struct map *map;
	struct view view;
	uint64_t seed;
	uint64_t threshold;		  /* activations of a row's two neighbours, added up */
	uint64_t weights[DRAM_MAX_REACH]; /* by distance less one; the first 0 ends the reach */
	uint64_t window_ns;
	uint64_t access_ns;
	uint64_t open_accesses; /* after which the controller closes a row; 1 is closed-page */
	uint64_t weak_cells;	/* in a row of one bank */
	uint64_t trr_rows;	/* that a bank can track; 0 for no TRR */

	/* Optional: accesses wait for the bandwidth limit of the class that their CPU runs. */
	const struct registers *registers;
	uint64_t limit_percent;	 /* of a limit that the hardware lets through */
	uint64_t limit_per_bank; /* each bank has the whole limit to itself */

	/* Optional: each weak cell becomes one of these. */
	const struct dram_cluster *clusters;
	size_t cluster_count;

	/* @cell has leaked. That is a flip unless it holds cell->to already. */
	void (*on_leak)(void *context, const struct dram_cell *cell);
	void *context;
};

struct dram_access {
	uint64_t phys;
	unsigned int cpu;
	uint64_t not_before_ns; /* for an access that a clock outside the model has paced */
	bool closes_row;
};

struct dram_counts {
	uint64_t accesses;
	uint64_t activations;
	uint64_t peak; /* the most that any row was disturbed, in the threshold's unit */
	uint64_t time_ns;
	uint64_t conflicts; /* activations that had to close another row first */
};

/* Banks are numbered across channels, DIMMs and ranks. Positions are rows in the view's order. */
struct dram_place {
	uint32_t bank, position;
};

struct dram;

/* @config is copied, but what it points to must outlive the model. */
int dram_create(struct dram **dram, const struct dram_config *config, struct remap_error *error);
void dram_destroy(struct dram *dram);

/* An access that has missed every cache. One that is not to DRAM is ignored. */
void dram_access(struct dram *dram, const struct dram_access *access);

/* Lets time pass until the next refresh window begins. */
void dram_next_window(struct dram *dram);

struct dram_counts dram_counts(const struct dram *dram);

/* Both are false if there is no such DRAM. dram_address() gives the row's first word. */
bool dram_locate(const struct dram *dram, uint64_t phys, struct dram_place *place);
bool dram_address(const struct dram *dram, struct dram_place place, uint64_t *phys);

#endif
