/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which processes map a domain's files. */
#ifndef ZEBRAM_POOL_USERS_H
#define ZEBRAM_POOL_USERS_H

#include "core/process.h"

typedef struct users Users;

/* Looks through the mounts and all processes once. */
Users *users_find(void);
void users_free(Users *users);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Users, users_free)

/* The name of the domain whose file @mapping shows, or NULL. */
const char *users_domain_of(const Users *users, const struct mapping *mapping);

/* An array of pid_t, or NULL if there are none. */
const GArray *users_of(const Users *users, const char *domain);

#endif
