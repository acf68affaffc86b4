// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "core/file.h"
#include "core/idset.h"
#include "core/size.h"
#include "input/keyfile.h"
#include "throttle/plan.h"

#define VERSION 1
#define MAX_FILE_BYTES (64 * KIB)
#define DEFAULT_REFRESH_MS 64

/* The weakest chips in print; docs/throttling.md has the sources. */
static const struct {
	const char *name;
	struct threat threat;
} dram_types[] = {
	{ "ddr3", { 22400, 2, 64 } },
	{ "ddr4", { 7000, 9, 64 } },
	{ "lpddr4", { 4800, 9, 32 } },
	{ "ddr5", { 4800, 9, 32 } },
};

void threat_words_clear(struct threat_words *words)
{
	g_free(words->dram);
	g_free(words->threshold);
	g_free(words->aggressors);
	g_free(words->refresh_ms);
}

bool threat_count(const char *what, const char *text, unsigned int max, unsigned int *value,
		  GError **error)
{
	if (text && !number_parse(text, 1, max, value))
		return bad_input(error, "%s: '%s' is not a count; give 1 to %u, in digits", what,
				 text, max);
	return true;
}

static bool take_type(struct threat *threat, const char *name, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(dram_types); i++) {
		if (!g_ascii_strcasecmp(name, dram_types[i].name)) {
			*threat = dram_types[i].threat;
			return true;
		}
	}
	return bad_input(error, "dram: '%s' is not known; choose from " THREAT_DRAM_TYPES, name);
}

bool threat_resolve(struct threat *threat, const struct threat_words *words, GError **error)
{
	if (!threat->refresh_ms)
		threat->refresh_ms = DEFAULT_REFRESH_MS;
	if ((words->dram && !take_type(threat, words->dram, error)) ||
	    !threat_count("threshold", words->threshold, THREAT_MAX_THRESHOLD, &threat->threshold,
			  error) ||
	    !threat_count("aggressors", words->aggressors, THREAT_MAX_AGGRESSORS,
			  &threat->aggressors, error) ||
	    !threat_count("refresh-ms", words->refresh_ms, THREAT_MAX_REFRESH_MS,
			  &threat->refresh_ms, error))
		return false;
	if (!threat->threshold || !threat->aggressors)
		return bad_input(
			error,
			"the DRAM is not described; give its threshold and aggressors, or its type");
	return true;
}

bool threat_read(const char *path, struct threat *threat, GError **error)
{
	g_autoptr(GString) text = file_read_text(path, MAX_FILE_BYTES, error);
	g_auto(ThreatWords) words = { 0 };
	const struct keyfile_key keys[] = {
		{ .name = "dram", .parse = keyfile_text, .target = &words.dram },
		{ .name = "threshold", .parse = keyfile_text, .target = &words.threshold },
		{ .name = "aggressors", .parse = keyfile_text, .target = &words.aggressors },
		{ .name = "refresh-ms", .parse = keyfile_text, .target = &words.refresh_ms },
		{ 0 },
	};

	*threat = (struct threat){ 0 };
	if (!text || !keyfile_parse(file_title(path), text->str, VERSION, keys, error))
		return false;
	if (threat_resolve(threat, &words, error))
		return true;
	g_prefix_error(error, "%s: ", file_title(path));
	return false;
}

static char *path_of(const char *tenant)
{
	if (tenant)
		return g_strconcat(THREAT_FOLDER "/tenants/", tenant, ".conf", NULL);
	return g_strdup(THREAT_FOLDER "/throttle.conf");
}

static bool is_absent(const char *path)
{
	GStatBuf ignored;

	return g_lstat(path, &ignored) && errno == ENOENT;
}

static char *path_for(const char *tenant)
{
	g_autofree char *own = path_of(tenant);

	return path_of(is_absent(own) ? NULL : tenant);
}

bool threat_is_known(const char *tenant)
{
	g_autofree char *path = path_for(tenant);

	return !is_absent(path);
}

bool threat_load(const char *tenant, struct threat *threat, GError **error)
{
	g_autofree char *path = path_for(tenant);

	if (is_absent(path))
		return refuse(
			error,
			"this host's DRAM is not described; run 'zebram throttle set --threshold N --aggressors N'");
	return threat_read(path, threat, error);
}

bool threat_save(const char *tenant, const struct threat *threat, GError **error)
{
	g_autofree char *path = path_of(tenant);
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *text = NULL;

	if (!threat) {
		if (g_unlink(path) && errno != ENOENT)
			return file_failed(path, "run this as root", error);
		return true;
	}
	if (g_mkdir_with_parents(folder, 0755))
		return file_failed(path, "run this as root", error);
	text = g_strdup_printf("version = %d\nthreshold = %u\naggressors = %u\nrefresh-ms = %u\n",
			       VERSION, threat->threshold, threat->aggressors, threat->refresh_ms);
	return file_replace(path, text, strlen(text), error);
}
