/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Moves bytes between sockets and sessions, on one thread. */
#ifndef ZEBRAM_SWAPD_SERVER_H
#define ZEBRAM_SWAPD_SERVER_H

#include "disk.h"

#define SERVER_MAX_CLIENTS 8

struct server;

/* With @once, the first client is the only one. Both take trusted memory, and exit on failure. */
struct server *server_new(int listener, bool once);

/* Serves until SIGTERM or SIGINT, or until the only client has gone. 0 seconds is no scrub. */
void server_run(struct server *server, struct disk *disk, u32 scrub_seconds);

#endif
