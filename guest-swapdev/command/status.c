// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's counters, for people, scripts and Prometheus. */
#include <inttypes.h>
#include <json.h>
#include <stdio.h>
#include <string.h>

#include "device.h"
#include "status.h"
#include "swap.h"

#define GROUP DEVICE_SYSFS "/" ZSD_GROUP
#define DESCRIBE(file, field, kind, description) { #file, kind, description },

static const struct stat_file {
	const char *name, *kind, *description;
} stats[] = { ZSD_STATS(DESCRIBE) };

struct status {
	bool up;
	bool zswap;
	struct swap_state swap;
	char profile[64];
	uint64_t values[ARRAY_SIZE(stats)];
};

static enum outcome unreadable(const char *name)
{
	return refuse(GROUP "/%s: cannot be read; use a module and a command of the same version",
		      name);
}

static enum outcome read_stats(struct status *status)
{
	char text[24];

	if (file_read_line(rooted(GROUP "/profile"), status->profile, sizeof(status->profile)))
		return unreadable("profile");
	for (size_t i = 0; i < ARRAY_SIZE(stats); i++)
		if (file_read_line(rooted(GROUP "/%s", stats[i].name), text, sizeof(text)) ||
		    !number_parse(text, 0, UINT64_MAX, &status->values[i]))
			return unreadable(stats[i].name);
	return OK;
}

static void print_text(const struct status *status)
{
	if (!status->up)
		return;
	printf(DEVICE_NODE ", profile %s: ", status->profile);
	if (status->swap.active)
		printf("swap at priority %" PRId64 "\n", status->swap.priority);
	else
		puts("not in use as swap");
	for (size_t i = 0; i < ARRAY_SIZE(stats); i++) {
		printf("  %-32s", stats[i].description);
		if (strstr(stats[i].name, "_bytes"))
			printf("%12.1f MiB\n", (double)status->values[i] / (1 << 20));
		else
			printf("%12" PRIu64 "\n", status->values[i]);
	}
	if (status->zswap)
		puts("zswap is on, and takes pages before this device does.");
}

static void print_json(const struct status *status)
{
	json_object *report = json_object_new_object();

	json_object_object_add(report, "enabled", json_object_new_boolean(status->up));
	json_object_object_add(report, "swapping", json_object_new_boolean(status->swap.active));
	json_object_object_add(report, "zswap", json_object_new_boolean(status->zswap));
	if (status->swap.active)
		json_object_object_add(report, "priority",
				       json_object_new_int64(status->swap.priority));
	if (status->up) {
		json_object_object_add(report, "device", json_object_new_string(DEVICE_NODE));
		json_object_object_add(report, "profile", json_object_new_string(status->profile));
		for (size_t i = 0; i < ARRAY_SIZE(stats); i++)
			json_object_object_add(report, stats[i].name,
					       json_object_new_uint64(status->values[i]));
	}
	puts(json_object_to_json_string_ext(report, JSON_C_TO_STRING_PRETTY |
							    JSON_C_TO_STRING_SPACED |
							    JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(report);
}

static void print_metric(const struct stat_file *stat, uint64_t value)
{
	char name[64];

	snprintf(name, sizeof(name), "zebram_swap_%s%s", stat->name,
		 strcmp(stat->kind, "counter") == 0 ? "_total" : "");
	printf("# HELP %s %s\n# TYPE %s %s\n%s %" PRIu64 "\n", name, stat->description, name,
	       stat->kind, name, value);
}

static void print_prometheus(const struct status *status)
{
	print_metric(&(struct stat_file){ "swapping", "gauge", "Whether guard rows are swap" },
		     status->swap.active);
	for (size_t i = 0; status->up && i < ARRAY_SIZE(stats); i++)
		print_metric(&stats[i], status->values[i]);
}

enum outcome status_print(enum status_format format)
{
	static void (*const print[])(const struct status *) = {
		[AS_TEXT] = print_text,
		[AS_JSON] = print_json,
		[AS_PROMETHEUS] = print_prometheus,
	};
	struct status status = { .up = device_is_up(), .zswap = zswap_enabled() };

	if (status.up && read_stats(&status))
		return REFUSED;
	status.swap = swap_query();
	print[format](&status);
	return status.up ? OK : refuse(DEVICE_NODE " does not exist; run 'zebram-swap enable'");
}
