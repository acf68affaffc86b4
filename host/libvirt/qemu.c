// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "core/file.h"
#include "core/size.h"
#include "libvirt/qemu.h"
#include "libvirt/vm.h"

#define STATE_FOLDER "/run/libvirt/qemu"

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

const struct domain *qemu_domain(const struct snapshot *snapshot, const char *vm)
{
	for (unsigned int i = 0; snapshot && i < snapshot->domains->len; i++) {
		const struct domain *domain = snapshot->domains->pdata[i];

		if (!domain->dying && !g_strcmp0(domain->label.vm, vm))
			return domain;
	}
	return NULL;
}

GPtrArray *qemu_unprotected_vms(const struct snapshot *snapshot)
{
	g_autoptr(GDir) folder = g_dir_open(STATE_FOLDER, 0, NULL);
	GPtrArray *vms = g_ptr_array_new_with_free_func(g_free);
	const char *entry;

	while (folder && (entry = g_dir_read_name(folder))) {
		g_autofree char *vm = g_str_has_suffix(entry, ".xml")
					      ? g_strndup(entry, strlen(entry) - strlen(".xml"))
					      : NULL;

		if (vm && qemu_pid(vm) && !qemu_domain(snapshot, vm))
			g_ptr_array_add(vms, g_steal_pointer(&vm));
	}
	g_ptr_array_sort(vms, by_text);
	return vms;
}

static char *read_status(const char *vm)
{
	g_autofree char *path = g_strdup_printf(STATE_FOLDER "/%s.xml", vm);

	return strchr(vm, '/') ? NULL : file_read_value(path);
}

bool qemu_has_policy_none(const char *vm)
{
	g_autofree char *text = read_status(vm);
	g_autoptr(xmlDoc) doc = text ? xml_parse(text, NULL) : NULL;

	return doc &&
	       xml_find(xmlDocGetRootElement(doc), "domain/" VM_METADATA_PATH "[@policy='none']");
}

void qemu_add_unprotected(json_object *report, const GPtrArray *vms)
{
	json_object *all = json_set_array(report, "unprotected");
	json_object *hardened = json_set_array(report, "policy_none");

	for (unsigned int i = 0; vms && i < vms->len; i++) {
		json_append_text(all, vms->pdata[i]);
		if (qemu_has_policy_none(vms->pdata[i]))
			json_append_text(hardened, vms->pdata[i]);
	}
}

/* From the VM's status file. The name of its .pid file is escaped for XML. */
pid_t qemu_pid(const char *vm)
{
	g_autofree char *text = read_status(vm);
	const char *root = text ? strstr(text, "\n<domstatus ") : NULL;
	const char *value = root ? strstr(root, " pid='") : NULL;
	pid_t pid = value ? atoi(value + strlen(" pid='")) : 0;

	return pid > 0 && (!kill(pid, 0) || errno == EPERM) ? pid : 0;
}

/* "256", "2G" or "size=262144k,slots=4,maxmem=1G"; a bare number counts MiB. */
static uint64_t parse_ram_option(const char *option)
{
	const char *named = strstr(option, "size=");
	const char *value = named ? named + strlen("size=") : option;
	g_autofree char *size = g_strndup(value, strcspn(value, ","));
	uint64_t bytes;

	if (!size_parse("-m", size, &bytes, NULL))
		return 0;
	return g_ascii_isdigit(size[strlen(size) - 1]) ? bytes * MIB : bytes;
}

uint64_t qemu_ram_bytes(char **arguments)
{
	uint64_t bytes = 0;

	if (!arguments || !*arguments ||
	    (!strstr(*arguments, "qemu") && !strstr(*arguments, "kvm")))
		return 0;
	for (; arguments[1]; arguments++)
		if (!strcmp(*arguments, "-m"))
			bytes = parse_ram_option(arguments[1]);
	return bytes;
}
