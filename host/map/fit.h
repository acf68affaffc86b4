/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a map can be true of a host. Passing does not show that it is. */
#ifndef ZEBRAM_MAP_FIT_H
#define ZEBRAM_MAP_FIT_H

#include "map/facts.h"

/*
 * Refuses a map that the facts contradict, and any map on a host that is itself a VM.
 * With @virtual_rows the operator has said that the rows are not DRAM's, and the map
 * then only has to describe all of the RAM.
 */
bool fit_check(const Facts *facts, const struct map *map, bool virtual_rows, GError **error);

/* False where the memory controller is known not to number rows in the order of addresses. */
bool fit_rows_may_rise(const Facts *facts);

/* Whether a bank may have more rows than a stated map allows for under the view "invert". */
bool fit_banks_may_be_large(const Facts *facts);

#endif
