// SPDX-License-Identifier: GPL-2.0-or-later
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
	return domain->open_files ? in_use : "idle";
}
