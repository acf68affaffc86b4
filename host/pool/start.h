/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that one start takes from the pool: a domain, and a share of a table store. There are no
 * system calls here, so real starts and the answers about capacity come from the same code.
 */
#ifndef ZEBRAM_POOL_START_H
#define ZEBRAM_POOL_START_H

#include "pool/place.h"

struct start {
	struct placement *domain;
	struct store_choice store;
};

typedef struct start Start;

void start_clear(struct start *start);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Start, start_clear)

/* Refuses a pool that is empty, or that has domains of another map than that of @config. */
bool start_check_pool(const struct snapshot *snapshot, const struct config *config, GError **error);

/*
 * Fills in a zeroed @start for a valid @request, and changes @snapshot as carrying it out would
 * change the module. Returns the new domain in @snapshot. A failure leaves @snapshot as it was,
 * and its error has the domain PLACE_NO_ROOM if the cause is a lack of room.
 */
const struct domain *start_plan(struct start *start, const struct domain_request *request,
				struct snapshot *snapshot, const struct config *config,
				GError **error);

/* Describes a placed domain to the module. @info points into @placement afterwards. */
bool start_describe(const struct domain_request *request, const struct placement *placement,
		    const struct config *config, struct zebram_domain *info, GError **error);

/* @request with at least the guard rows that the host's map asks for. start_plan() plans that. */
struct domain_request start_raise_guard_rows(const struct domain_request *request,
					     const struct config *config);

#endif
