// SPDX-License-Identifier: GPL-2.0-or-later
#include "libvirt/pci.h"

#define MAX_HOPS 256
#define BRIDGES "controller[@type='pci'][not(contains(@model, 'expander'))]"

static xmlNode *bridge_to(xmlNode *devices, unsigned int bus)
{
	g_autofree char *path = g_strdup_printf("../devices/" BRIDGES "[@index=%u]", bus);

	return xml_find(devices, path);
}

char *pci_path(xmlNode *device, GError **error)
{
	g_autoptr(GString) path = g_string_new(NULL);
	xmlNode *address;

	for (unsigned int hops = 0; device && hops < MAX_HOPS; hops++) {
		g_autofree char *hop = NULL;

		address = xml_find(device, "address[@type='pci']");
		if (!address)
			break;
		hop = g_strdup_printf("%02x.%x%s", xml_get_number(address, "slot"),
				      xml_get_number(address, "function"), hops ? "/" : "");
		g_string_prepend(path, hop);
		if (!xml_get_number(address, "bus"))
			return g_strdup(path->str);
		device = bridge_to(device->parent, xml_get_number(address, "bus"));
	}
	(void)refuse(
		error,
		"its guard device is not below PCI root bus 0; give its <shmem> an address that is not on an expander bus");
	return NULL;
}
