// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "cmd/capacity.h"
#include "core/idset.h"
#include "core/json.h"
#include "pool/capacity.h"

void capacity_options_clear(struct capacity_options *options)
{
	g_free(options->size);
	g_free(options->policy);
	g_free(options->guard_rows);
	g_free(options->fence_rows);
	g_free(options->aux_size);
	g_free(options->node);
}

bool capacity_describes_vm(const struct capacity_options *options)
{
	return options->policy || options->guard_rows || options->fence_rows || options->aux_size ||
	       options->node;
}

/* Each of these two leaves its target alone if the option was not given. */
static bool parse_number(const char *option, const char *text, unsigned int least,
			 unsigned int most, unsigned int *value, GError **error)
{
	if (!text || number_parse(text, least, most, value))
		return true;
	return bad_input(error, "%s: '%s' is not a number from %u to %u", option, text, least,
			 most);
}

static bool parse_bytes(const char *option, const char *text, uint64_t unit, uint64_t *bytes,
			GError **error)
{
	if (!text)
		return true;
	if (!size_parse(option, text, bytes, error))
		return false;
	if (*bytes && !(*bytes % unit) && *bytes <= ZEBRAM_MAX_FILE_BYTES)
		return true;
	return bad_input(error, "%s: cannot be '%s'; give a multiple of %s up to %s, such as 4G",
			 option, text, human(unit), human(ZEBRAM_MAX_FILE_BYTES));
}

static bool parse_shape(const struct capacity_options *given, struct vm_shape *shape,
			GError **error)
{
	unsigned int node = 0;

	*shape = capacity_default_shape(LAYOUT_ZEBRA);
	if (!parse_bytes("--capacity", given->size, MIB, &shape->ram_bytes, error))
		return false;
	if (!parse_bytes("--aux-size", given->aux_size, FRAME_BYTES, &shape->aux_bytes, error))
		return false;
	if (given->policy && !label_parse_policy("--policy", given->policy, &shape->policy, error))
		return false;
	if (!parse_number("--guard-rows", given->guard_rows, 1, LAYOUT_MAX_DISTANCE,
			  &shape->guard_rows, error))
		return false;
	if (!parse_number("--fence-rows", given->fence_rows, 1, LAYOUT_MAX_DISTANCE,
			  &shape->fence_rows, error))
		return false;
	if (!parse_number("--node", given->node, 0, INT16_MAX, &node, error))
		return false;
	if (given->node)
		shape->node = (int)node;
	return true;
}

static void print_json(const struct vm_shape *shape, unsigned int vms, uint64_t largest)
{
	g_autoptr(json_object) report = json_object_new_object();

	json_set_number(report, "vms", vms);
	json_set_number(report, "ram_bytes", shape->ram_bytes);
	json_set_number(report, "aux_bytes", capacity_aux_bytes(shape));
	json_set_text(report, "policy", layout_policy_name(shape->policy));
	json_set_number(report, "largest_vm_bytes", largest);
	json_print(report);
}

static void print_text(const struct vm_shape *shape, unsigned int vms, uint64_t largest)
{
	printf("%u more %s %s of %s would start now.\n", vms, layout_policy_name(shape->policy),
	       vms == 1 ? "VM" : "VMs", human(shape->ram_bytes));
	if (largest)
		printf("The largest single one would have %ju MiB.\n", (uintmax_t)(largest / MIB));
}

bool capacity_report(const struct capacity_options *options, bool json, GError **error)
{
	g_autoptr(Snapshot) snapshot = NULL;
	g_autoptr(Config) config = NULL;
	struct vm_shape shape;
	unsigned int vms;
	uint64_t largest;

	if (!parse_shape(options, &shape, error))
		return false;
	if (!capacity_read_host(&snapshot, &config, error))
		return false;
	if (!capacity_count(snapshot, config, &shape, &vms, error))
		return false;
	largest = capacity_largest(snapshot, config, &shape);
	if (vms)
		largest = MAX(largest, shape.ram_bytes);
	if (json)
		print_json(&shape, vms, largest);
	else
		print_text(&shape, vms, largest);
	return true;
}
