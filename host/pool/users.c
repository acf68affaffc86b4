// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <uapi/zebram.h>

#include "core/file.h"
#include "pool/users.h"

#define DOMAIN_OPTION ",domain="

struct users {
	GHashTable *domains;   /* a mount's device number -> its domain's name */
	GHashTable *processes; /* a domain's name -> GArray of pid_t */
};

/* Spaces in paths are escaped in mountinfo, so only the kernel can write this separator. */
static void add_mount(Users *users, const char *line)
{
	const char *type = strstr(line, " - " ZEBRAM_FS_NAME " ");
	const char *name = type ? strstr(strrchr(line, ' '), DOMAIN_OPTION) : NULL;
	unsigned int major, minor;

	if (!name || sscanf(line, "%*u %*u %u:%u", &major, &minor) != 2)
		return;
	name += strlen(DOMAIN_OPTION);
	g_hash_table_insert(users->domains, GSIZE_TO_POINTER(makedev(major, minor)),
			    g_strndup(name, strcspn(name, ",")));
}

static void add_user(Users *users, const char *domain, pid_t pid)
{
	GArray *pids = g_hash_table_lookup(users->processes, domain);

	if (!pids) {
		pids = g_array_new(false, false, sizeof(pid));
		g_hash_table_insert(users->processes, g_strdup(domain), pids);
	}
	if (!pids->len || g_array_index(pids, pid_t, pids->len - 1) != pid)
		g_array_append_val(pids, pid);
}

static void add_process(Users *users, pid_t pid)
{
	g_autoptr(GPtrArray) mappings = process_mappings(pid, false, NULL);

	for (unsigned int i = 0; mappings && i < mappings->len; i++) {
		const char *domain = users_domain_of(users, mappings->pdata[i]);

		if (domain)
			add_user(users, domain, pid);
	}
}

Users *users_find(void)
{
	g_autofree char *mounts = file_read_value("/proc/self/mountinfo");
	g_auto(GStrv) lines = g_strsplit(mounts ?: "", "\n", 0);
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	Users *users = g_new(Users, 1);
	const char *entry;

	users->domains = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	users->processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						 (GDestroyNotify)g_array_unref);
	for (char **line = lines; *line; line++)
		add_mount(users, *line);
	while (proc && g_hash_table_size(users->domains) && (entry = g_dir_read_name(proc)))
		if (g_ascii_isdigit(*entry))
			add_process(users, atoi(entry));
	return users;
}

void users_free(Users *users)
{
	g_hash_table_unref(users->domains);
	g_hash_table_unref(users->processes);
	g_free(users);
}

const char *users_domain_of(const Users *users, const struct mapping *mapping)
{
	return g_hash_table_lookup(users->domains, GSIZE_TO_POINTER(mapping->device));
}

const GArray *users_of(const Users *users, const char *domain)
{
	return g_hash_table_lookup(users->processes, domain);
}
