/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where one VM's pages really are, and whether invariants 1, 2 and 7 hold for them. */
#ifndef ZEBRAM_AUDIT_AUDIT_H
#define ZEBRAM_AUDIT_AUDIT_H

#include "pool/config.h"
#include "pool/snapshot.h"
#include "pool/users.h"

/* What all audits of one run share. */
typedef struct audit_context {
	struct snapshot *snapshot;   /* NULL without the module */
	struct config *config;	     /* NULL without domains */
	const struct layout *layout; /* NULL without domains */
	Users *users;
	char *map_problem;  /* why the map does not fit this host, or NULL */
	bool no_exceptions; /* --allow-uncovered excuses nothing */
} AuditContext;

/* Whether this host is set up for throttling and has no map, so that it needs no module. */
bool audit_host_only_throttles(void);

/* Reads the host's state into a zeroed @context, which is to be cleared whatever the result. */
bool audit_context_open(struct audit_context *context, bool need_module, GError **error);
void audit_context_clear(struct audit_context *context);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AuditContext, audit_context_clear)

/* Memory that the guest reaches in ordinary rows, or a risk that the layout leaves. */
struct audit_gap {
	char *name;
	uint64_t bytes; /* 0 for a risk */
};

typedef struct audit {
	char *title;
	const struct domain *domain; /* NULL if the VM has none */
	bool hardened;
	pid_t qemu; /* 0 if none runs */
	GArray *pids;
	uint64_t safe_pages, guard_pages; /* found in page tables, and where they belong */
	uint64_t aux_pages;		  /* the same, of firmware and video RAM in safe rows */
	uint64_t stray_pages;		  /* found anywhere else */
	uint64_t table_pages;		  /* that KVM has from the domain's quota */
	uint64_t excused_bytes;		  /* in ordinary rows, with the operator's consent */
	bool tables_guarded;		  /* KVM's table pages have guard rows */
	bool virtual_rows;		  /* the operator has said that the rows are not DRAM's */
	bool no_prefetch;		  /* every thread of QEMU has the flag */
	GArray *uncovered;		  /* struct audit_gap */
	GPtrArray *problems;		  /* sentences; none means isolated */
} Audit;

/* Audits libvirt's VM @vm, hardened or not. Fails only if it cannot look. */
Audit *audit_vm(const struct audit_context *context, const char *vm, GError **error);

/* Audits a domain and whatever maps it. */
Audit *audit_domain(const struct audit_context *context, const struct domain *domain,
		    GError **error);

/* Adds an audit of each living domain to @audits. */
bool audit_all(const struct audit_context *context, GPtrArray *audits, GError **error);

/* "isolated" or "NOT ISOLATED", with any exception that the operator has made. */
char *audit_verdict(const Audit *audit);

void audit_free(Audit *audit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Audit, audit_free)

void audit_problem(Audit *audit, const char *format, ...) G_GNUC_PRINTF(2, 3);
void audit_gap(Audit *audit, const char *name, uint64_t bytes);

/* The audit of a process: whether its pages lie in the striped node's safe rows. */

/* Pages of one kind, in one mapping, that lie outside the safe rows. */
struct pid_gap {
	char *name;
	const char *kind; /* "private", "file" or "kernel" */
	uint64_t address, pages;
};

typedef struct pid_audit {
	bool bound; /* all of its threads allocate from the striped node */
	bool virtual_rows;
	uint64_t safe_pages;
	GArray *uncovered;   /* struct pid_gap */
	const char *problem; /* why it is not isolated, or NULL */
} PidAudit;

static inline void pid_audit_clear(PidAudit *audit)
{
	g_clear_pointer(&audit->uncovered, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PidAudit, pid_audit_clear)

/* Fills in a zeroed @audit. Fails only if it cannot look. File pages count with @judge_files. */
bool audit_pid(pid_t pid, bool judge_files, PidAudit *audit, GError **error);

#endif
