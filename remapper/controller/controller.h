/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rows from the registers of a memory controller, in three steps:
 *
 *   registers --capture--> dump --open--> controller --tabulate--> map
 *
 * Nothing here touches hardware. Hashes are not followed, because they only
 * choose among channels, ranks and banks that share the address's row number.
 */
#ifndef ZEBRAM_CONTROLLER_CONTROLLER_H
#define ZEBRAM_CONTROLLER_CONTROLLER_H

#include "remapper/controller/dump.h"
#include "remapper/dimms.h"
#include "remapper/layout.h"

#define CONTROLLER_MAX_RAM_RANGES 3

/* Where registers come from: a host, or a dump of one. */
struct register_source {
	struct dump_cpu cpu;
	const uint32_t *pci_units; /* every PCI function that there is, in rising order */
	size_t pci_count;
	/* Sets entry->value. A PCI function that is absent reads as 0. */
	int (*read)(const void *context, struct dump_register *entry, struct remap_error *error);
	const void *context;
};

/*
 * Where an address lies. The ranks that share its rule are taken as one memory,
 * and that is cut into pieces which each lie in one row number.
 */
struct controller_place {
	unsigned int socket;
	uint64_t ranks; /* a bit for each rank of the socket that a hash may choose */
	uint32_t row;

	uint64_t position; /* in that memory */
	uint64_t piece_bytes;
	unsigned int row_bits;
	const uint8_t *row_order; /* which bit of a piece's number each row bit is */
	uint64_t end; /* up to this physical address, only the position and the row change */
};

struct controller {
	const struct controller_vendor *vendor;
	void *state;				      /* the vendor's */
	uint64_t digest;			      /* dump_digest() of what was captured */
	struct extent ram[CONTROLLER_MAX_RAM_RANGES]; /* in rising order; some may be empty */
	const char *name;
	unsigned int sockets, channels, dimms;
	struct dimm_needs needs;
};

/* Whether there is a decoder for this CPU. It may still refuse the host's configuration. */
bool controller_knows(const struct dump_cpu *cpu);

/*
 * Reads the registers that decide where addresses lie, and no others, into an
 * empty @dump. It needs dump_free() even after a failure.
 */
int controller_capture(struct dump *dump, const struct register_source *source,
		       struct remap_error *error);

/* As controller_capture(), from a dump that may hold more. */
int controller_recapture(struct dump *dump, const struct dump *from, struct remap_error *error);

/*
 * These three return -ENOTSUP for a configuration that is not fully understood,
 * and name it. @controller needs controller_close() even after a failure.
 */
int controller_open(struct controller *controller, const struct dump *dump,
		    struct remap_error *error);

/* @address must be in controller->ram. */
int controller_locate(const struct controller *controller, uint64_t address,
		      struct controller_place *place, struct remap_error *error);

/* Gives a blank @map a table of all RAM, and the defaults of the DIMMs. */
int controller_tabulate(const struct controller *controller, struct map *map,
			struct remap_error *error);

void controller_close(struct controller *controller);

#endif
