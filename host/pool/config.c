// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <uapi/zebram.h>
#include <unistd.h>

#include "core/file.h"
#include "core/size.h"
#include "input/keyfile.h"
#include "map/fit.h"
#include "map/load.h"
#include "map/registers.h"
#include "pool/config.h"
#include "remapper/format.h"
#include "remapper/plan.h"

#define CONFIG_VERSION 1
#define CONFIG_LIMIT (64 * KIB)
#define IDENTITY_DIGITS 16

void config_free(struct config *config)
{
	extent_list_free(&config->pool_ranges);
	g_free(config->fingerprint);
	g_free(config->map_identity);
	g_free(config->map);
	g_free(config->map_spec);
	g_free(config);
}

static bool parse_pool_size(const char *where, const char *value, void *target, GError **error)
{
	uint64_t *bytes = target;

	if (!size_parse(where, value, bytes, error))
		return false;
	if (*bytes && !(*bytes % ZEBRAM_MIN_BLOCK))
		return true;
	return bad_input(error, "%s: '%s' is not a positive multiple of 2M; round it up", where,
			 value);
}

static bool parse_pool_range(const char *where, const char *value, void *target, GError **error)
{
	uint64_t start, end;

	if (!size_parse_range(where, value, &start, &end, error))
		return false;
	if ((start | end) % ZEBRAM_MIN_BLOCK)
		return bad_input(error, "%s: '%s' is not aligned; round both ends to 2M", where,
				 value);
	extents_add(target, start, end - start);
	return true;
}

static bool parse_rows(const char *where, const char *value, void *target, GError **error)
{
	bool *virtual_rows = target;

	*virtual_rows = !g_ascii_strcasecmp(value, "virtual");
	if (*virtual_rows || !g_ascii_strcasecmp(value, "real"))
		return true;
	return bad_input(error, "%s: '%s' is not a kind of rows; use real or virtual", where,
			 value);
}

bool config_parse(const char *title, const char *text, struct config *config, GError **error)
{
	const struct keyfile_key keys[] = {
		{ "map", keyfile_text, &config->map_spec, .required = true },
		{ "fingerprint", fingerprint_parse, &config->fingerprint, .repeats = false },
		{ "rows", parse_rows, &config->virtual_rows, .repeats = false },
		{ "pool-size", parse_pool_size, &config->pool_bytes, .repeats = false },
		{ "pool-range", parse_pool_range, &config->pool_ranges, .repeats = true },
		{ "unhardened", unhardened_parse_action, &config->unhardened.action },
		{ "unhardened-guard-rows", unhardened_parse_rows, &config->unhardened.guard_rows },
		{ "unhardened-throttle", unhardened_parse_throttle, &config->unhardened.throttle },
		{ 0 },
	};

	return keyfile_parse(title, text, CONFIG_VERSION, keys, error);
}

/* A map file's name must mean the same wherever a command runs. */
static void anchor_map(struct config *config, const char *directory)
{
	g_autofree char *name = g_strndup(config->map_spec, strcspn(config->map_spec, ","));
	g_autofree char *base = g_canonicalize_filename(directory, NULL);
	g_autofree char *path = g_canonicalize_filename(g_strchomp(name), base);
	g_autofree char *spec = config->map_spec;

	if (map_is_built_in(name) || (access(path, F_OK) && !strchr(name, '/')))
		config->map_spec = g_steal_pointer(&spec);
	else
		config->map_spec = g_strconcat(path, spec + strcspn(spec, ","), NULL);
}

static bool read_file(const char *path, struct config *config, GError **error)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autoptr(GString) text = NULL;

	if (access(path, F_OK) && errno == ENOENT)
		return refuse(
			error,
			"%s: no configuration, and a map is never guessed; find one with 'zebram map detect' or 'zebram map list', then run 'zebram pool reserve --map MAP --size SIZE --save'",
			path);
	text = file_read_text(path, CONFIG_LIMIT, error);
	if (!text || !config_parse(path, text->str, config, error))
		return false;
	anchor_map(config, directory);
	return true;
}

static bool read_unhardened(const char *path, struct unhardened_policy *policy, GError **error)
{
	g_autoptr(Config) config = g_new0(struct config, 1);
	bool absent = access(path, F_OK) && errno == ENOENT;
	bool good = absent || read_file(path, config, error);

	*policy = config->unhardened;
	return good;
}

bool config_read_unhardened(struct unhardened_policy *policy, GError **error)
{
	return read_unhardened(CONFIG_PATH, policy, error);
}

static void digest(GChecksum *sum, uint64_t number)
{
	g_checksum_update(sum, (const unsigned char *)&number, sizeof(number));
}

static void digest_spans(GChecksum *sum, const struct map_span *spans, size_t count)
{
	if (count)
		g_checksum_update(sum, (const unsigned char *)spans, count * sizeof(*spans));
}

/* A Xeon has millions of pieces, and they follow from an eighth as many runs. */
static void digest_runs(GChecksum *sum, const struct map *map)
{
	for (const struct map_run *run = map->runs; run < map->runs + map->run_count; run++) {
		const uint32_t words[] = { run->bytes, run->row, run->count, run->group };

		g_checksum_update(sum, (const unsigned char *)words, sizeof(words));
	}
	g_checksum_update(sum, (const unsigned char *)map->twins, sizeof(map->twins));
}

/*
 * Digests all that decides which frames are neighbours. A view is an affine function of the
 * row number, so its values for 0 and for each single bit determine it.
 */
static char *identify(const struct map *map)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

	digest(sum, map_row_bytes(map));
	digest_spans(sum, map->spans, map->span_count);
	if (map->registers)
		digest_runs(sum, map);
	else
		digest_spans(sum, map->pieces, map->piece_count);
	for (unsigned int rows = 1; map->row_span && rows <= LAYOUT_MAX_DISTANCE; rows *= 2)
		digest(sum, map_fence(map, rows));
	for (unsigned int i = 0; i < map->views.count; i++)
		for (uint32_t bit = map_rows(map); bit; bit /= 2)
			digest(sum, view_position(&map->views.view[i], bit / 2));
	return g_strndup(g_checksum_get_string(sum), IDENTITY_DIGITS);
}

static bool check_range(const struct map *map, const struct extent *range, GError **error)
{
	uint64_t dram, known;

	for (uint64_t at = range->start; at < range->start + range->bytes; at += known)
		if (!(known = map_to_dram(map, at, &dram)))
			return bad_input(error,
					 "pool range %#" PRIx64 "-%#" PRIx64
					 ": the map has no DRAM at %#" PRIx64
					 "; split or shorten the range, or correct the map",
					 range->start, range->start + range->bytes, at);
	return true;
}

/* A row of which the pool lacks a part is the host's, and a coupled row has a distant part. */
static bool check_twins(const struct config *config, GError **error)
{
	const struct layout layout = { .map = config->map, .pool = config->pool_ranges };
	struct plan_accounts accounts;
	struct remap_error cause;

	if (plan_account(&layout, 0, &accounts, &cause))
		return refuse(error, "pool ranges: %s", cause.text);
	if (accounts.free)
		return true;
	return bad_input(
		error,
		"pool ranges: the map's rows are coupled, and no row lies in the pool together with its twin; give ranges at the same place in both halves of memory");
}

static bool check_pool(const struct config *config, GError **error)
{
	uint64_t dram_bytes = map_dram_bytes(config->map);

	if (config->pool_bytes >= dram_bytes)
		return bad_input(
			error,
			"pool of %s: the map describes only %s, and the host needs some of that; give a smaller size, or correct the map",
			human(config->pool_bytes), human(dram_bytes));
	for (size_t i = 0; i < config->pool_ranges.count; i++)
		if (!check_range(config->map, &config->pool_ranges.at[i], error))
			return false;
	if (config->map->coupled && config->pool_ranges.count)
		return check_twins(config, error);
	return true;
}

/* A dump in a file goes stale when a setting changes, and accepting it would not mend that. */
static bool check_dump(const struct config *config, GError **error)
{
	g_autoptr(Facts) facts = NULL;

	if (!config->map->registers || map_names_registers(config->map_spec))
		return true;
	facts = facts_read("/");
	if (!facts->registers.count || dump_digest(&facts->registers) == config->map->registers)
		return true;
	return refuse(
		error,
		"%s: this host's registers differ from the dump; run 'zebram pool config --map " MAP_REGISTERS
		"'",
		config->map_spec);
}

/* This is written into the map's name, so that a host.conf never changes its meaning. */
static void add_guard_rows(struct config *config)
{
	g_autoptr(Facts) facts = facts_read("/");
	g_autofree char *spec = NULL;
	struct dimm_needs needs;

	if (config->map->guard_rows || !facts_dimm_needs(facts, &needs) || !needs.guard_rows)
		return;
	spec = config->map_spec;
	config->map_spec = g_strdup_printf("%s,guard-rows=%u", spec, needs.guard_rows);
	config->map->guard_rows = needs.guard_rows;
	notice("this host has LPDDR, so zebra VMs get at least %u guard rows", needs.guard_rows);
}

static bool finish(struct config *config, GError **error)
{
	if (!config->pool_bytes == !config->pool_ranges.count)
		return bad_input(error, "the pool has %s; give one or the other",
				 config->pool_bytes ? "both a size and ranges"
						    : "neither a size nor ranges");
	config->map = map_load_for_host(config->map_spec, error);
	if (!config->map || !check_dump(config, error))
		return false;
	config->map_identity = identify(config->map);
	extent_list_normalize(&config->pool_ranges);
	return check_pool(config, error);
}

static bool override(struct config *config, const struct config_changes *changes, GError **error)
{
	if (changes->map) {
		g_free(config->map_spec);
		config->map_spec = g_strdup(changes->map);
		anchor_map(config, ".");
	}
	if (changes->map || changes->accept) {
		if (map_names_registers(config->map_spec))
			registers_load_module();
		g_free(config->fingerprint);
		config->fingerprint = fingerprint_of_host();
	}
	if (changes->virtual_rows)
		config->virtual_rows = true;
	if (changes->unhardened && !unhardened_parse_action("--unhardened", changes->unhardened,
							    &config->unhardened.action, error))
		return false;
	if (changes->size || changes->ranges) {
		config->pool_bytes = 0;
		config->pool_ranges.count = 0;
	}
	for (char **range = changes->ranges; range && *range; range++)
		if (!parse_pool_range("--range", *range, &config->pool_ranges, error))
			return false;
	if (changes->size)
		return parse_pool_size("--size", changes->size, &config->pool_bytes, error);
	return true;
}

struct config *config_load_changed(const char *path, const struct config_changes *changes,
				   GError **error)
{
	g_autoptr(Config) config = g_new0(struct config, 1);
	bool complete = changes->map && (changes->size || changes->ranges);

	/* A new map or pool must not quietly let unprotected VMs in again. */
	if (complete)
		read_unhardened(path, &config->unhardened, NULL);
	if ((!complete && !read_file(path, config, error)) || !override(config, changes, error))
		return NULL;
	if ((!config->fingerprint || fingerprint_check(config->fingerprint, error)) &&
	    finish(config, error)) {
		if (changes->map)
			add_guard_rows(config);
		return g_steal_pointer(&config);
	}
	if (!config_has_changes(changes))
		g_prefix_error(error, "%s: ", path);
	return NULL;
}

struct config *config_load(const char *path, GError **error)
{
	return config_load_changed(path ?: CONFIG_PATH, &(struct config_changes){ 0 }, error);
}

bool config_check_host(const struct config *config, GError **error)
{
	g_autoptr(Facts) facts = facts_read("/");

	return fit_check(facts, config->map, config->virtual_rows, error);
}

char *config_format(const struct config *config)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "version = %u\nmap = %s\n", CONFIG_VERSION, config->map_spec);
	if (config->fingerprint)
		g_string_append_printf(text, "fingerprint = %s\n", config->fingerprint);
	if (config->virtual_rows)
		g_string_append(text, "rows = virtual\n");
	if (config->pool_bytes)
		g_string_append_printf(text, "pool-size = %" PRIu64 "M\n",
				       config->pool_bytes / MIB);
	for (size_t i = 0; i < config->pool_ranges.count; i++) {
		const struct extent *range = &config->pool_ranges.at[i];

		g_string_append_printf(text, "pool-range = %#" PRIx64 "-%#" PRIx64 "\n",
				       range->start, range->start + range->bytes);
	}
	unhardened_format(&config->unhardened, text);
	return g_string_free(text, false);
}

static bool reads_back(const struct config *config, const char *text)
{
	g_autoptr(Config) again = g_new0(struct config, 1);

	return config_parse("", text, again, NULL) &&
	       !g_strcmp0(again->map_spec, config->map_spec) && !strchr(text, '\r');
}

bool config_save(const char *path, const struct config *config, GError **error)
{
	g_autofree char *text = config_format(config), *old = NULL;
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *backup = g_strconcat(path, ".old", NULL);
	size_t old_length;

	if (!reads_back(config, text))
		return bad_input(
			error,
			"map '%s': %s cannot hold a line break, or a '#' after a space; rename the file",
			config->map_spec, path);
	if (g_mkdir_with_parents(directory, 0755) || access(directory, W_OK))
		return refuse(error, "%s: %s; run this as root", directory, strerror(errno));
	if (g_file_get_contents(path, &old, &old_length, NULL)) {
		if (!strcmp(old, text))
			return true;
		if (!file_replace(backup, old, old_length, error))
			return false;
	}
	return file_replace(path, text, strlen(text), error);
}
