// SPDX-License-Identifier: GPL-2.0-or-later
/* The VM's share of the pool: a file of safe rows for each block of RAM, and its guard rows. */
#include "libvirt/parts/part.h"
#include "libvirt/affinity.h"
#include "libvirt/blocks.h"
#include "libvirt/steps/step.h"
#include "pool/domain.h"

typedef bool request_handler(const struct domain_request *request, GError **error);

static bool submit(const struct vm *vm, const GArray *blocks, const char *manifest,
		   bool with_preferences, request_handler *handle, GError **error)
{
	struct domain_file files[DOMAIN_MAX_FILES];
	struct domain_request request = {
		.name = vm->names.domain,
		.vm = vm->name,
		.policy = vm->settings.policy == VM_POLICY_ZEBRA ? LAYOUT_ZEBRA : LAYOUT_FENCED,
		.guard_rows = vm->settings.guard_rows,
		.fence_rows = vm->settings.fence_rows,
		.files = files,
		.nr_files = blocks->len,
		.guard_bytes = guard_bytes(vm),
		.manifest = manifest,
		.allow_uncovered = vm->settings.allow_uncovered,
		.foreign_bytes = blocks_foreign_bytes(vm),
		.table_factor = vm->settings.table_quota,
	};

	g_assert(blocks->len < G_N_ELEMENTS(files)); /* the rules allow fewer */
	for (unsigned int i = 0; i < blocks->len; i++) {
		const struct memory_block *block = &g_array_index(blocks, struct memory_block, i);
		struct affinity place;

		if (!affinity_of(vm, block, i, AFFINITY_SYSFS, &place, error))
			return false;
		files[i] = (struct domain_file){ block->file, block->bytes, ZEBRAM_ANY_NODE,
						 ZEBRAM_REGION_GUEST };
		if (place.node >= 0 && (place.strict || with_preferences))
			files[i].node = place.node;
	}
	swapd_extend_request(vm, &request, files);
	files[request.nr_files++] = (struct domain_file){ ZEBRAM_AUX_FILE, blocks_aux_bytes(vm),
							  files[0].node, ZEBRAM_REGION_AUX };
	return handle(&request, error);
}

static bool request_domain(const struct vm *vm, const char *manifest, request_handler *handle,
			   GError **error)
{
	g_autoptr(GArray) blocks = NULL;

	if (vm->settings.policy == VM_POLICY_NONE)
		return true;
	blocks = memory_blocks(vm, error);
	return blocks && (submit(vm, blocks, manifest, true, handle, NULL) ||
			  submit(vm, blocks, manifest, false, handle, error));
}

static bool domain_start(const struct vm *vm, GError **error)
{
	g_autofree char *manifest = manifest_of(vm, error);

	return manifest && request_domain(vm, manifest, domain_create, error);
}

bool domain_step_rehearse(const struct vm *vm, GError **error)
{
	return request_domain(vm, "", domain_rehearse, error);
}

static bool domain_stop(const struct vm_names *names, GError **error)
{
	return domain_destroy(names->domain, error);
}

const struct step domain_step = {
	.start = domain_start,
	.stop = domain_stop,
};
