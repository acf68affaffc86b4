/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a tenant is held, judged by what the kernel says now. */
#ifndef ZEBRAM_THROTTLE_SURVEY_H
#define ZEBRAM_THROTTLE_SURVEY_H

#include "throttle/ledger.h"

/* Opens the ledger for reading. Succeeds, and leaves *@ledger NULL, if nothing is throttled. */
bool survey_open(Ledger **ledger, GError **error);

/* Why @tenant could hammer, with the remedy; NULL if it cannot. */
char *survey_problem(const Ledger *ledger, const struct tenant *tenant);

/* Adds the L3s on which @member may run now, wherever it was first pinned. */
void survey_add_l3s(const Ledger *ledger, const struct tenant *tenant, const struct member *member,
		    struct idset *l3s);

/* The survey in brief, for reports that are not about throttling alone. */
struct verdict {
	char *tenant;
	char *problem; /* why it could hammer, with the remedy; NULL if it cannot */
	bool required; /* some member does not settle for that */
	GPtrArray *vms;
};

typedef struct verdicts {
	GPtrArray *tenants; /* struct verdict */
	char *problem;	    /* why the tenants could not be read, or NULL */
} Verdicts;

/* Of the tenant of libvirt's VM @vm, or of all for NULL. Holds no lock on return. */
Verdicts *verdicts_take(const char *vm);
void verdicts_free(Verdicts *verdicts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verdicts, verdicts_free)

#endif
