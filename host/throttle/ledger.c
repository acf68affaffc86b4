// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/file.h"
#include "core/tasks.h"
#include "throttle/l3.h"
#include "throttle/ledger.h"

#define VERSION 1
/* How long a class waits for a QEMU, should libvirt die while it starts one. */
#define RESERVATION_MICROSECONDS (G_USEC_PER_SEC * INT64_C(600))

static void member_free(void *data)
{
	struct member *member = data;

	g_free(member->id);
	g_free(member->vm);
	g_free(member);
}

static void tenant_free(void *data)
{
	struct tenant *tenant = data;

	g_ptr_array_unref(tenant->members);
	g_free(tenant->name);
	g_free(tenant->group);
	g_free(tenant);
}

struct tenant *ledger_find(const Ledger *ledger, const char *name)
{
	for (unsigned int i = 0; i < ledger->tenants->len; i++) {
		struct tenant *tenant = ledger->tenants->pdata[i];

		if (g_str_equal(tenant->name, name))
			return tenant;
	}
	return NULL;
}

static struct member *tenant_find(const struct tenant *tenant, const char *id)
{
	for (unsigned int i = 0; i < tenant->members->len; i++) {
		struct member *member = tenant->members->pdata[i];

		if (g_str_equal(member->id, id))
			return member;
	}
	return NULL;
}

struct member *ledger_find_vm(const Ledger *ledger, const char *id, struct tenant **tenant)
{
	struct member *member = NULL;

	for (unsigned int i = 0; !member && i < ledger->tenants->len; i++) {
		*tenant = ledger->tenants->pdata[i];
		member = tenant_find(*tenant, id);
	}
	return member;
}

struct tenant *ledger_add(Ledger *ledger, const char *name)
{
	struct tenant *tenant = ledger_find(ledger, name);

	if (tenant)
		return tenant;
	tenant = g_new0(struct tenant, 1);
	tenant->name = g_strdup(name);
	tenant->members = g_ptr_array_new_with_free_func(member_free);
	g_ptr_array_add(ledger->tenants, tenant);
	return tenant;
}

struct member *tenant_add(struct tenant *tenant, const char *id, const char *vm)
{
	struct member *member = tenant_find(tenant, id);

	if (member)
		return member;
	member = g_new0(struct member, 1);
	member->id = g_strdup(id);
	member->vm = g_strdup(vm);
	member->birth = g_get_monotonic_time();
	g_ptr_array_add(tenant->members, member);
	return member;
}

void ledger_drop(Ledger *ledger, struct tenant *tenant, struct member *member)
{
	g_ptr_array_remove(tenant->members, member);
	if (!tenant->members->len)
		g_ptr_array_remove(ledger->tenants, tenant);
}

struct idset tenant_l3s(const struct tenant *tenant)
{
	struct idset l3s = {};

	for (unsigned int i = 0; i < tenant->members->len; i++)
		idset_merge(&l3s, &((struct member *)tenant->members->pdata[i])->l3s);
	return l3s;
}

bool tenant_requires(const struct tenant *tenant)
{
	for (unsigned int i = 0; i < tenant->members->len; i++)
		if (((struct member *)tenant->members->pdata[i])->required)
			return true;
	return false;
}

/*
 * Tenants that share a group are told apart by their L3s. A task that has left the L3s of all
 * of them cannot be attributed, so it counts as a task of each.
 */
static bool is_others(const Ledger *ledger, const struct tenant *tenant, pid_t tid)
{
	struct idset l3s = {};

	l3_add_task(&l3s, tid);
	for (unsigned int i = 0; i < ledger->tenants->len; i++) {
		const struct tenant *other = ledger->tenants->pdata[i];

		if (other != tenant && !g_strcmp0(other->group, tenant->group) &&
		    idset_overlap(&l3s, &other->placed))
			return !idset_overlap(&l3s, &tenant->placed);
	}
	return false;
}

GHashTable *tenant_tasks(const Ledger *ledger, const struct tenant *tenant)
{
	GHashTable *tasks = resctrl_tasks(ledger->resctrl, tenant->group);
	g_autofree pid_t *tids = tasks_list(tasks);

	for (const pid_t *tid = tids; *tid; tid++)
		if (!task_birth(*tid) || is_others(ledger, tenant, *tid))
			g_hash_table_remove(tasks, GINT_TO_POINTER(*tid));
	return tasks;
}

GHashTable *member_tasks(const Ledger *ledger, const struct tenant *tenant,
			 const struct member *member)
{
	GHashTable *tasks = member->vm ? tasks_of(member->pid) : tenant_tasks(ledger, tenant);

	for (unsigned int i = 0; !member->vm && i < tenant->members->len; i++) {
		const struct member *other = tenant->members->pdata[i];
		g_autoptr(GHashTable) others = tasks_of(other->pid);
		g_autofree pid_t *tids = tasks_list(others);

		for (const pid_t *tid = tids; *tid; tid++)
			g_hash_table_remove(tasks, GINT_TO_POINTER(*tid));
	}
	return tasks;
}

static bool is_alive(const Ledger *ledger, const struct tenant *tenant, const struct member *member)
{
	g_autoptr(GHashTable) tasks = NULL;

	if (member->pid)
		return task_birth(member->pid) == member->birth;
	if (member->vm)
		return g_get_monotonic_time() - (int64_t)member->birth < RESERVATION_MICROSECONDS;
	tasks = member_tasks(ledger, tenant, member);
	return g_hash_table_size(tasks);
}

static void prune(Ledger *ledger)
{
	for (unsigned int t = ledger->tenants->len; t--;) {
		struct tenant *tenant = ledger->tenants->pdata[t];

		for (unsigned int m = tenant->members->len; m--;)
			if (!is_alive(ledger, tenant, tenant->members->pdata[m]))
				ledger_drop(ledger, tenant, tenant->members->pdata[m]);
	}
}

/* A section "[TENANT ID]" for each member, which repeats what is its tenant's. */
static bool read_member(Ledger *ledger, GKeyFile *file, const char *section)
{
	g_auto(GStrv) names = g_strsplit(section, " ", 2);
	g_autofree char *group = g_key_file_get_string(file, section, "group", NULL);
	g_autofree char *l3s = g_key_file_get_string(file, section, "l3s", NULL);
	g_autofree char *vm = g_key_file_get_string(file, section, "vm", NULL);
	struct tenant *tenant;
	struct member *member;

	if (g_strv_length(names) != 2 || !group || !l3s)
		return false;
	tenant = ledger_add(ledger, names[0]);
	if (!tenant->group)
		tenant->group = g_steal_pointer(&group);
	tenant->off = g_key_file_get_boolean(file, section, "off", NULL);
	member = tenant_add(tenant, names[1], vm);
	member->pid = g_key_file_get_integer(file, section, "pid", NULL);
	member->birth = g_key_file_get_uint64(file, section, "birth", NULL);
	member->required = g_key_file_get_boolean(file, section, "required", NULL);
	return idset_add(&member->l3s, l3s, NULL) && idset_add(&tenant->placed, l3s, NULL);
}

static void write_member(GKeyFile *file, const struct tenant *tenant, const struct member *member)
{
	g_autofree char *section = g_strjoin(" ", tenant->name, member->id, NULL);
	g_autofree char *l3s = l3_format(&member->l3s);

	g_key_file_set_string(file, section, "group", tenant->group);
	g_key_file_set_boolean(file, section, "off", tenant->off);
	if (member->vm)
		g_key_file_set_string(file, section, "vm", member->vm);
	g_key_file_set_integer(file, section, "pid", member->pid);
	g_key_file_set_uint64(file, section, "birth", member->birth);
	g_key_file_set_boolean(file, section, "required", member->required);
	g_key_file_set_string(file, section, "l3s", l3s);
}

static bool load(Ledger *ledger, const char *path, GError **error)
{
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_auto(GStrv) sections = NULL;
	bool good;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return true;
	good = g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
	if (g_key_file_get_integer(file, "ledger", "version", NULL) > VERSION)
		return refuse(error, "%s: a newer zebram wrote it; upgrade zebram", path);
	sections = g_key_file_get_groups(file, NULL);
	for (char **section = sections; good && *section; section++)
		good = g_str_equal(*section, "ledger") || read_member(ledger, file, *section);
	if (!good)
		return refuse(error, "%s: damaged; stop what is throttled, then remove the file",
			      path);
	return true;
}

bool ledger_exists(void)
{
	return g_file_test(LEDGER_PATH, G_FILE_TEST_EXISTS);
}

bool ledger_lists(const char *id)
{
	g_autofree char *text = file_read_value(LEDGER_PATH);
	g_autofree char *section_end = g_strdup_printf(" %s]\n", id);

	return text && strstr(text, section_end);
}

/*
 * Only root can open the lock. Other users read without it: they always see a whole ledger,
 * though resctrl may be a step ahead of it.
 */
static bool take_lock(Ledger *ledger, int lock, GError **error)
{
	if (lock == LOCK_EX)
		ledger->lock = lock_file_open(LEDGER_LOCK);
	else
		ledger->lock = open(LEDGER_LOCK, O_RDONLY | O_CLOEXEC);
	if (ledger->lock < 0 && lock == LOCK_SH)
		return true;
	if (ledger->lock < 0 || TEMP_FAILURE_RETRY(flock(ledger->lock, lock)))
		return refuse(error, LEDGER_LOCK ": %s; run this as root", g_strerror(errno));
	return true;
}

static Ledger *ledger_new(void)
{
	Ledger *ledger = g_new0(Ledger, 1);

	ledger->lock = -1;
	ledger->tenants = g_ptr_array_new_with_free_func(tenant_free);
	return ledger;
}

Ledger *ledger_read(const char *path, GError **error)
{
	g_autoptr(Ledger) ledger = ledger_new();

	return load(ledger, path, error) ? g_steal_pointer(&ledger) : NULL;
}

Ledger *ledger_open(int lock, GError **error)
{
	g_autoptr(Ledger) ledger = ledger_new();

	if (lock == LOCK_EX && !resctrl_mount(error))
		return NULL;
	if (!take_lock(ledger, lock, error))
		return NULL;
	ledger->resctrl = resctrl_open(RESCTRL_ROOT, lock, error);
	if (!ledger->resctrl || !load(ledger, LEDGER_PATH, error))
		return NULL;
	prune(ledger);
	return g_steal_pointer(&ledger);
}

bool ledger_save(const Ledger *ledger, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(LEDGER_PATH);
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_autofree char *text = NULL;

	if (!ledger->tenants->len) {
		if (g_unlink(LEDGER_PATH) && errno != ENOENT)
			return file_failed(LEDGER_PATH, "run this as root", error);
		return true;
	}
	if (g_mkdir_with_parents(folder, 0755))
		return file_failed(LEDGER_PATH, "run this as root", error);
	g_key_file_set_integer(file, "ledger", "version", VERSION);
	for (unsigned int t = 0; t < ledger->tenants->len; t++) {
		const struct tenant *tenant = ledger->tenants->pdata[t];

		for (unsigned int m = 0; m < tenant->members->len; m++)
			write_member(file, tenant, tenant->members->pdata[m]);
	}
	text = g_key_file_to_data(file, NULL, NULL);
	return file_replace(LEDGER_PATH, text, strlen(text), error);
}

void ledger_close(Ledger *ledger)
{
	g_clear_pointer(&ledger->resctrl, resctrl_close);
	if (ledger->lock >= 0)
		close(ledger->lock);
	g_ptr_array_unref(ledger->tenants);
	g_free(ledger);
}
