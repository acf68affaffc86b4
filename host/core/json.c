// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "core/json.h"

static json_object *new_text(const char *value)
{
	g_autofree char *valid = value ? g_utf8_make_valid(value, -1) : NULL;

	return valid ? json_object_new_string(valid) : NULL;
}

static json_object *set(json_object *object, const char *key, json_object *child)
{
	json_object_object_add(object, key, child);
	return child;
}

void json_set_number(json_object *object, const char *key, uint64_t value)
{
	set(object, key, json_object_new_uint64(value));
}

void json_set_bool(json_object *object, const char *key, bool value)
{
	set(object, key, json_object_new_boolean(value));
}

void json_set_text(json_object *object, const char *key, const char *value)
{
	set(object, key, new_text(value));
}

json_object *json_set_object(json_object *object, const char *key)
{
	return set(object, key, json_object_new_object());
}

json_object *json_set_array(json_object *object, const char *key)
{
	return set(object, key, json_object_new_array());
}

json_object *json_append_object(json_object *array)
{
	json_object *child = json_object_new_object();

	json_object_array_add(array, child);
	return child;
}

void json_append_text(json_object *array, const char *value)
{
	json_object_array_add(array, new_text(value));
}

void json_print(json_object *report)
{
	puts(json_object_to_json_string_ext(report, JSON_C_TO_STRING_PRETTY |
							    JSON_C_TO_STRING_SPACED |
							    JSON_C_TO_STRING_NOSLASHESCAPE));
}

json_object *json_get(json_object *object, const char *key, json_type type)
{
	json_object *child = NULL;

	json_object_object_get_ex(object, key, &child);
	return json_object_is_type(child, type) ? child : NULL;
}

bool json_get_number(json_object *object, const char *key, uint64_t *value)
{
	json_object *number = json_get(object, key, json_type_int);

	if (!number || json_object_get_int64(number) < 0)
		return false;
	*value = json_object_get_uint64(number);
	return true;
}
