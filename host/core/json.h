/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shorthand for building --json reports with json-c, and for reading them back. */
#ifndef ZEBRAM_CORE_JSON_H
#define ZEBRAM_CORE_JSON_H

#include <json-c/json.h>
#include <stdint.h>

#include "core/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

void json_set_number(json_object *object, const char *key, uint64_t value);
void json_set_bool(json_object *object, const char *key, bool value);
/* NULL becomes null, and bytes that are not UTF-8 become U+FFFD. */
void json_set_text(json_object *object, const char *key, const char *value);

/* Each returns a new child, which its parent owns. */
json_object *json_set_object(json_object *object, const char *key);
json_object *json_set_array(json_object *object, const char *key);
json_object *json_append_object(json_object *array);

void json_append_text(json_object *array, const char *value);
void json_print(json_object *report);

/* The child at @key if it has @type, and otherwise NULL. @object may be NULL or of any type. */
json_object *json_get(json_object *object, const char *key, json_type type);

/* False unless there is a whole number at @key that is not negative. */
bool json_get_number(json_object *object, const char *key, uint64_t *value);

#endif
