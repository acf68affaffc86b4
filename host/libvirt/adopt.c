// SPDX-License-Identifier: GPL-2.0-or-later
#include "libvirt/adopt.h"

/* Nova's namespace ends in a version, which changes between its releases. */
#define NOVA_PROJECT                                                                               \
	"metadata/*[starts-with(namespace-uri(), 'http://openstack.org/xmlns/libvirt/nova/')]"     \
	"/*[local-name()='owner']/*[local-name()='project']"

/* The VMs of one project may conspire. Any other VM is a tenant of its own. */
static void take_tenant(struct vm *vm)
{
	g_autofree char *project = xml_get(xml_find(vm->root, NOVA_PROJECT), "uuid");
	g_autofree char *digest = NULL;

	if (!project || !*project)
		return;
	if (tenant_name_check(project, NULL)) {
		g_strlcpy(vm->settings.tenant, project, TENANT_NAME_SIZE);
		return;
	}
	digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, project, -1);
	g_strlcpy(vm->settings.tenant, digest, TENANT_NAME_SIZE);
}

void vm_adopt(struct vm *vm, const struct unhardened_policy *policy)
{
	vm->adopted = true;
	vm->settings = (struct vm_settings){
		.policy = policy->guard_rows ? VM_POLICY_ZEBRA : VM_POLICY_FENCED,
		.guard_rows = policy->guard_rows,
		.fence_rows = LAYOUT_DEFAULT_FENCE_ROWS,
		.table_factor = 1,
		.throttle = policy->throttle != UNHARDENED_THROTTLE_NO,
		.best_effort = policy->throttle == UNHARDENED_THROTTLE_BEST_EFFORT,
	};
	if (vm->settings.throttle)
		take_tenant(vm);
}
