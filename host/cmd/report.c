// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "cmd/report.h"

void extents_json(json_object *object, const char *key, const struct extent_list *list)
{
	json_object *array = json_set_array(object, key);

	for (size_t i = 0; i < list->count; i++) {
		json_object *pair = json_object_new_array_ext(2);

		json_object_array_add(pair, json_object_new_uint64(list->at[i].start));
		json_object_array_add(pair, json_object_new_uint64(list->at[i].bytes));
		json_object_array_add(array, pair);
	}
}

const char *domain_state(const struct domain *domain, const char *in_use)
{
	if (domain->dying)
		return "dying";
	if (domain->filling)
		return "zeroing";
	return domain->open_files ? in_use : "idle";
}

void verdicts_print(const Verdicts *verdicts)
{
	if (verdicts->problem)
		printf("tenants: UNKNOWN: %s\n", verdicts->problem);
	for (unsigned int t = 0; t < verdicts->tenants->len; t++) {
		const struct verdict *verdict = verdicts->tenants->pdata[t];

		printf("tenant %s", verdict->tenant);
		for (unsigned int i = 0; i < verdict->vms->len; i++)
			printf("%s%s", i ? ", " : " (", (char *)verdict->vms->pdata[i]);
		printf("%s: %s%s\n", verdict->vms->len ? ")" : "",
		       verdict->problem ? "limit NOT SUFFICIENT: " : "limit sufficient",
		       verdict->problem ?: "");
	}
}

void verdicts_add_json(const Verdicts *verdicts, json_object *report)
{
	json_object *entries = json_set_array(report, "tenants");

	for (unsigned int t = 0; t < verdicts->tenants->len; t++) {
		const struct verdict *verdict = verdicts->tenants->pdata[t];
		json_object *entry = json_append_object(entries), *vms;

		json_set_text(entry, "name", verdict->tenant);
		json_set_bool(entry, "sufficient", !verdict->problem);
		json_set_text(entry, "reason", verdict->problem);
		json_set_bool(entry, "best_effort", !verdict->required);
		vms = json_set_array(entry, "vms");
		for (unsigned int i = 0; i < verdict->vms->len; i++)
			json_append_text(vms, verdict->vms->pdata[i]);
	}
	json_set_text(report, "throttle_problem", verdicts->problem);
}
