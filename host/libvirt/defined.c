// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "core/file.h"
#include "libvirt/defined.h"
#include "libvirt/qemu.h"

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *defined_names_in(const char *folder)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
	const char *file;

	while (files && (file = g_dir_read_name(files)))
		if (g_str_has_suffix(file, ".xml"))
			g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(".xml")));
	g_ptr_array_sort(names, by_text);
	return names;
}

struct vm *defined_read(const char *name)
{
	g_autofree char *path = g_strdup_printf(DEFINED_FOLDER "/%s.xml", name);
	g_autofree char *text = NULL;

	if (strchr(name, '/'))
		return NULL;
	text = file_read_value(path);
	if (!text)
		return NULL;
	return vm_parse(text, NULL);
}

bool defined_differs(const char *name)
{
	g_autoptr(vm_t) running = qemu_running_vm(name);
	g_autoptr(vm_t) defined = defined_read(name);

	if (!running || !defined)
		return false;
	if (!running->metadata != !defined->metadata)
		return true;
	return memcmp(&running->settings, &defined->settings, sizeof(running->settings)) != 0;
}
