/* SPDX-License-Identifier: GPL-2.0-or-later */
/* AMD's Unified Memory Controller, which takes one channel's addresses to ranks and rows. */
#ifndef ZEBRAM_CONTROLLER_UMC_H
#define ZEBRAM_CONTROLLER_UMC_H

#include "remapper/controller/vendor.h"

#define UMC_CHIP_SELECTS 4

struct umc_id {
	unsigned int node, channel;
	bool ddr5;   /* it has the registers of Zen 4 and later */
	bool server; /* the CPU is an EPYC or a Threadripper */
};

/* The addresses that equal @base wherever @mask is 0 belong to a chip select, which is a rank. */
struct umc_range {
	uint64_t base, mask;
	unsigned int chip_select, row_start, row_bits;
};

struct umc {
	struct umc_id id;
	struct umc_range ranges[2 * UMC_CHIP_SELECTS];
	unsigned int range_count;
	unsigned int enabled; /* a bit for each chip select */
	unsigned int hashed;  /* the bits of a chip select's number that a hash can flip */
};

void umc_capture(struct capture *capture, struct umc_id id);

/* Also adds the channel's DIMMs to @controller. */
int umc_open(struct umc *umc, struct umc_id id, const struct dump *dump,
	     struct controller *controller, struct remap_error *error);

/*
 * Locates the physical @address, which is one of @ways channels' to serve.
 * @spread is its address in the channel, times @ways.
 */
int umc_locate(const struct umc *umc, uint64_t address, uint64_t spread, unsigned int ways,
	       struct controller_place *place, struct remap_error *error);

#endif
