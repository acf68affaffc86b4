/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the module holds at one moment: the pool and its domains. */
#ifndef ZEBRAM_POOL_SNAPSHOT_H
#define ZEBRAM_POOL_SNAPSHOT_H

#include <sys/types.h>
#include <uapi/zebram.h>

#include "pool/config.h"
#include "pool/label.h"
#include "remapper/plan.h"

struct region {
	char *name;
	enum zebram_kind kind;
	uint64_t bytes;		    /* of its extents */
	uint64_t file_bytes;	    /* 0 without a file; past @bytes, pages are spare frames */
	struct extent_list extents; /* in file order */
	bool huge;		    /* its aligned runs are mapped as 2 MiB pages */
};

struct domain {
	uint64_t id;
	char *name;
	struct label label;
	bool dying;   /* destroyed, but something still references its frames */
	bool filling; /* the module is zeroing its frames, or wiping them if it is dying */
	unsigned int open_files;
	GPtrArray *regions;	    /* struct region; together, every frame that the domain owns */
	struct extent_list outline; /* the same frames, joined; filled by snapshot_outline() */
	uint64_t safe_bytes;
	uint64_t guard_bytes;
	/* The rest is zero for a store, and for a domain that an older module has made. */
	uint64_t store_id;
	uint32_t table_quota, table_pages;
	pid_t holder; /* the QEMU that is covered, or 0 */
	bool allow_uncovered;
};

struct snapshot {
	GArray *pool;	       /* struct zebram_pool_extent, in address order */
	GPtrArray *domains;    /* struct domain, oldest first */
	GPtrArray *stores;     /* the same, of those that hold KVM's table pages */
	struct layout layout;  /* see snapshot_layout() */
	struct layout outline; /* see snapshot_outline() */
	uint64_t pool_bytes;
	uint64_t safe_bytes;
	uint64_t guard_bytes;
	uint64_t table_bytes;	/* the stores, with their guard rows */
	uint64_t unowned_bytes; /* fences, and room for more domains */
};

/* Fails if the module is not loaded or the caller is not root. An empty pool is no failure. */
struct snapshot *snapshot_take(GError **error);

/* The same, for a caller that has the device open and locked. */
struct snapshot *snapshot_read(int device, GError **error);

/* A number that changes when the pool does, or a domain comes or goes. It is cheap to take. */
uint64_t snapshot_stamp(int device);

/* A pool without domains. @pool is an array of struct zebram_pool_extent, which is copied. */
struct snapshot *snapshot_new(const GArray *pool);

/* Adds a domain that is only planned, so that another can be planned beside it. */
struct domain *snapshot_add(struct snapshot *snapshot, const struct zebram_domain *info,
			    GError **error);

/* Frees a VM's @domain, and its store if no other uses that, as the module would. */
void snapshot_remove(struct snapshot *snapshot, const struct domain *domain);

/* Gives @snapshot another @pool, which must hold its domains, and returns the one that it had. */
GArray *snapshot_exchange_pool(struct snapshot *snapshot, GArray *pool);

/* An id that no domain or store of @snapshot has. */
uint64_t snapshot_unused_id(const struct snapshot *snapshot);

void snapshot_free(struct snapshot *snapshot);
typedef struct snapshot Snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/*
 * The snapshot as the planner, the checker and plan_account() take it, with the
 * domains and then the stores in their order. It lives as long as @snapshot and
 * @map, or until a domain is added or removed.
 */
const struct layout *snapshot_layout(struct snapshot *snapshot, const struct map *map);

/*
 * The same for the planner alone, which needs to know only which rows are taken. Each domain
 * is given as a few long extents, where its stripes would be many thousands.
 */
const struct layout *snapshot_outline(struct snapshot *snapshot, const struct map *map);

/*
 * Splits the unowned memory into fences, edges and what is free. Every report takes "free"
 * from here. False if @config is NULL, or its map does not fit the pool and the domains.
 */
bool snapshot_account(struct snapshot *snapshot, const struct config *config,
		      struct plan_accounts *accounts);

/* "8 GiB, of which 3 GiB is free". @config may be NULL. Free the text with g_free(). */
char *snapshot_describe_pool(struct snapshot *snapshot, const struct config *config);

/* The living domain called @name, or NULL. */
const struct domain *snapshot_find(const struct snapshot *snapshot, const char *name);

/* Whether a living domain or store is called @name. */
bool snapshot_name_is_taken(const struct snapshot *snapshot, const char *name);

/* The store that has the table pages of @domain, or NULL. */
const struct domain *snapshot_store_of(const struct snapshot *snapshot,
				       const struct domain *domain);

/* The NUMA node of the first frame of @domain. */
int snapshot_node_of(const struct snapshot *snapshot, const struct domain *domain);

/* What people know @domain by: its VM's name if it has one, and else its own. */
const char *domain_title(const struct domain *domain);

/* The region called @name, or NULL. */
const struct region *domain_find_region(const struct domain *domain, const char *name);

/* Refuses if a domain was planned with another map than that of this @identity. */
bool snapshot_check_map(const struct snapshot *snapshot, const char *identity, GError **error);

/* Adds the pool's extents on @node, or on any for ZEBRAM_ANY_NODE, to @list. */
void snapshot_pool_on(const struct snapshot *snapshot, int node, struct extent_list *list);
uint64_t snapshot_pool_bytes_on(const struct snapshot *snapshot, int node);

#endif
