/* SPDX-License-Identifier: GPL-2.0-or-later */
/* host.conf: this host's map, and the pool to claim at boot. */
#ifndef ZEBRAM_POOL_CONFIG_H
#define ZEBRAM_POOL_CONFIG_H

#include "core/error.h"
#include "pool/unhardened.h"
#include "remapper/layout.h"

#define CONFIG_PATH "/etc/zebram/host.conf"

struct config {
	char *map_spec; /* a MAP with its board's parameters */
	struct map *map;
	char *map_identity; /* the same for maps that place rows alike */
	char *fingerprint;  /* of the host that the map was chosen for; may be NULL */
	bool virtual_rows;  /* the operator has said that the map's rows are not DRAM's */
	/* The pool is one or the other. */
	uint64_t pool_bytes;
	struct extent_list pool_ranges;
	struct unhardened_policy unhardened;
};

/* What a command line puts in place of the file's settings. NULL leaves one as it is. */
struct config_changes {
	char *map;
	char *size;
	char **ranges;
	gboolean virtual_rows;
	char *unhardened;
	bool accept; /* bind the map to this host as it is now, as naming a map does */
};

static inline bool config_has_changes(const struct config_changes *changes)
{
	return changes->map || changes->size || changes->ranges || changes->accept ||
	       changes->virtual_rows || changes->unhardened;
}

/* Reads @path, or CONFIG_PATH for NULL, and loads its map. Refuses a changed host. */
struct config *config_load(const char *path, GError **error);

/* As config_load(). If @changes give a map and a pool, the file need not be there or be sound. */
struct config *config_load_changed(const char *path, const struct config_changes *changes,
				   GError **error);

/*
 * Refuses a map that cannot be true of the running host. Loading does not ask this, so that
 * a configuration can be prepared on another machine. Whatever places memory must.
 */
bool config_check_host(const struct config *config, GError **error);

#define CONFIG_VIRTUAL_VERDICT "in virtual rows only (--virtual-rows)"

/* Reads the policy from CONFIG_PATH without loading the map. No file means the defaults. */
bool config_read_unhardened(struct unhardened_policy *policy, GError **error);

/* The syntax alone: fills in a zeroed @config, but loads no map. */
bool config_parse(const char *title, const char *text, struct config *config, GError **error);
char *config_format(const struct config *config);

/* Replaces @path atomically. What it held is kept in PATH.old. */
bool config_save(const char *path, const struct config *config, GError **error);

void config_free(struct config *config);
typedef struct config Config;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

#endif
