// SPDX-License-Identifier: GPL-2.0-or-later
/* A dump as text. */
#include <errno.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "remapper/bits.h"
#include "remapper/controller/dump.h"
#include "remapper/formats/reader.h"

#define AGAIN "; make the dump again with 'zebram map registers'"

/* A number without its 0x could be meant as decimal or as hexadecimal, so it is refused. */
static bool parse_hex(const char *text, uint64_t most, uint64_t *number)
{
	size_t digits;

	if (!text || strncasecmp(text, "0x", 2) != 0)
		return false;
	digits = strspn(text + 2, "0123456789abcdefABCDEF");
	if (!digits || text[2 + digits])
		return false;
	errno = 0;
	*number = strtoull(text, NULL, 16);
	return !errno && *number <= most;
}

static const char *string_of(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static int read_unit(struct dump *dump, enum dump_space space, const char *name, json_object *unit,
		     struct remap_error *error)
{
	static const char *const examples[DUMP_SPACES] = { "0", "0000:00:18.0", "0/1/7", "0" };
	uint64_t most = space == DUMP_MSR ? UINT64_MAX : UINT32_MAX;
	struct dump_register entry = { .space = space };
	const char *section = dump_space_name(space);

	if (!dump_parse_unit(space, name, &entry.unit))
		return remap_fail(error, EINVAL, "%s: '%.40s' is no unit; write it like %s",
				  section, name, examples[space]);
	if (!json_object_is_type(unit, json_type_object))
		return remap_fail(error, EINVAL, "%s %.40s is not an object of registers" AGAIN,
				  section, name);
	json_object_object_foreach(unit, key, value) {
		uint64_t address;

		if (!parse_hex(key, UINT32_MAX, &address) || (space != DUMP_MSR && address % 4))
			return remap_fail(
				error, EINVAL,
				"%s %.40s: '%.40s' is no register's address; write it like 0x104",
				section, name, key);
		if (!parse_hex(string_of(value), most, &entry.value))
			return remap_fail(
				error, EINVAL,
				"%s %.40s, register %.40s: %.40s is no value of %u bits; write it like \"0x80000001\"",
				section, name, key, json_object_to_json_string(value),
				bit_length(most));
		entry.address = address;
		if (dump_add(dump, entry))
			return remap_fail(error, ENOMEM, "out of memory");
	}
	return 0;
}

static int read_section(struct dump *dump, enum dump_space space, json_object *root,
			struct remap_error *error)
{
	json_object *section = json_object_object_get(root, dump_space_name(space));

	if (!section)
		return 0;
	if (!json_object_is_type(section, json_type_object))
		return remap_fail(error, EINVAL, "%s is not an object of units" AGAIN,
				  dump_space_name(space));
	json_object_object_foreach(section, name, unit) {
		int err = read_unit(dump, space, name, unit, error);

		if (err)
			return err;
	}
	return 0;
}

static bool read_small_number(json_object *cpu, const char *key, unsigned int *number)
{
	json_object *value = json_object_object_get(cpu, key);

	*number = json_object_get_int(value);
	return json_object_is_type(value, json_type_int) && *number <= UINT16_MAX;
}

static int read_cpu(struct dump_cpu *cpu, json_object *object, struct remap_error *error)
{
	const char *vendor = string_of(json_object_object_get(object, "vendor"));

	if (!vendor || !read_small_number(object, "family", &cpu->family) ||
	    !read_small_number(object, "model", &cpu->model))
		return remap_fail(
			error, EINVAL,
			"cpu needs a vendor, and a family and a model in decimal; take them from /proc/cpuinfo");
	snprintf(cpu->vendor, sizeof(cpu->vendor), "%s", vendor);
	return 0;
}

static int read_root(struct dump *dump, json_object *root, struct remap_error *error)
{
	const char *format = string_of(json_object_object_get(root, "format"));
	int err;

	if (!format)
		return remap_fail(error, EINVAL, "the dump names no format" AGAIN);
	if (strcmp(format, DUMP_FORMAT) != 0)
		return remap_fail(
			error, EINVAL,
			"the dump has the format '%.40s', and this program reads only " DUMP_FORMAT
			"; upgrade ZebRAM",
			format);
	err = read_cpu(&dump->cpu, json_object_object_get(root, "cpu"), error);
	for (int space = 0; space < DUMP_SPACES && !err; space++)
		err = read_section(dump, space, root, error);
	if (err)
		return err;
	return dump_sort(dump, error);
}

int dump_read(struct dump *dump, const char *text, struct remap_error *error)
{
	json_object *root;
	int err;

	if (strlen(text) > DUMP_MAX_TEXT_BYTES)
		return remap_fail(error, EINVAL, "the dump is over the limit of %d MiB" AGAIN,
				  DUMP_MAX_TEXT_BYTES >> 20);
	err = reader_json(text, &root, error);
	if (err)
		return err;
	err = read_root(dump, root, error);
	json_object_put(root);
	return err;
}

/* The object under @key, which is made if there is none. */
static json_object *child(json_object *parent, const char *key)
{
	json_object *found = json_object_object_get(parent, key);

	if (found || !parent)
		return found;
	found = json_object_new_object();
	json_object_object_add(parent, key, found);
	return found;
}

static bool set(json_object *parent, const char *key, json_object *value)
{
	if (parent && value && !json_object_object_add(parent, key, value))
		return true;
	json_object_put(value);
	return false;
}

static bool write_register(json_object *root, const struct dump_register *entry)
{
	json_object *section = child(root, dump_space_name(entry->space));
	json_object *unit = child(section, dump_unit_name(entry->space, entry->unit).text);
	char address[16], value[24];

	snprintf(address, sizeof(address), "0x%x", entry->address);
	snprintf(value, sizeof(value), "0x%08" PRIx64, entry->value);
	return set(unit, address, json_object_new_string(value));
}

char *dump_write(const struct dump *dump, const char *origin, const char *description)
{
	const int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	json_object *root = json_object_new_object();
	const char *text = NULL;
	char *copy = NULL;
	bool good = set(root, "format", json_object_new_string(DUMP_FORMAT)) &&
		    set(root, "origin", json_object_new_string(origin)) &&
		    set(root, "description", json_object_new_string(description)) &&
		    set(child(root, "cpu"), "vendor", json_object_new_string(dump->cpu.vendor)) &&
		    set(child(root, "cpu"), "family", json_object_new_int64(dump->cpu.family)) &&
		    set(child(root, "cpu"), "model", json_object_new_int64(dump->cpu.model));

	for (size_t i = 0; i < dump->count && good; i++)
		good = write_register(root, &dump->registers[i]);
	if (good)
		text = json_object_to_json_string_ext(root, style);
	if (text)
		copy = strdup(text);
	json_object_put(root);
	return copy;
}
