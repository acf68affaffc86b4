// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "core/file.h"
#include "core/size.h"
#include "libvirt/defined.h"
#include "libvirt/qemu.h"

#define STATE_FOLDER "/run/libvirt/qemu"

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
	GPtrArray *vms = defined_names_in(STATE_FOLDER);

	for (unsigned int i = vms->len; i--;)
		if (!qemu_pid(vms->pdata[i]) || qemu_domain(snapshot, vms->pdata[i]))
			g_ptr_array_remove_index(vms, i);
	return vms;
}

unsigned int qemu_count_unhardened(const GPtrArray *unprotected)
{
	unsigned int count = 0;

	for (unsigned int i = 0; unprotected && i < unprotected->len; i++)
		if (!qemu_has_policy_none(unprotected->pdata[i]))
			count++;
	return count;
}

static char *read_status(const char *vm)
{
	g_autofree char *path = g_strdup_printf(STATE_FOLDER "/%s.xml", vm);

	return strchr(vm, '/') ? NULL : file_read_value(path);
}

struct vm *qemu_running_vm(const char *name)
{
	g_autofree char *status = qemu_pid(name) ? read_status(name) : NULL;
	const char *start = status ? strstr(status, "\n  <domain ") : NULL;
	const char *end = start ? g_strrstr(start, "</domstatus>") : NULL;
	g_autofree char *xml = NULL;

	/* libvirt writes the live XML last, after what it knows about the process. */
	if (!end)
		return NULL;
	xml = g_strndup(start, end - start);
	return vm_parse(xml, NULL);
}

bool qemu_has_policy_none(const char *name)
{
	g_autoptr(vm_t) vm = qemu_running_vm(name);

	return vm && vm->metadata && !vm_has_rows(vm);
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
