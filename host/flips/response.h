/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Raises the alarm when the record shows hammering or a wrong map, and runs the operator's program. */
#ifndef ZEBRAM_FLIPS_RESPONSE_H
#define ZEBRAM_FLIPS_RESPONSE_H

#include "flips/watch.h"

#define RESPONSE_PROGRAM "/etc/zebram/on-flips"

struct response;

/* It will answer only flips that are found from now on. */
struct response *response_new(void);
void response_free(struct response *response);

/*
 * Looks at the record, which other processes write too. The device is open and locked. The program
 * runs in the background, so it may start or stop VMs.
 */
bool response_step(struct response *response, struct watch *watch, int device, GError **error);

#endif
