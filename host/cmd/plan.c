// SPDX-License-Identifier: GPL-2.0-or-later
/* zebram plan */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "cmd/report.h"
#include "core/idset.h"
#include "core/json.h"
#include "core/size.h"
#include "map/load.h"
#include "remapper/isolation.h"
#include "remapper/plan.h"

typedef struct job {
	char *map_spec;
	char **pool_specs, **domain_specs;
	char *guard_spec, *fence_spec;
	unsigned int guard_rows, fence_rows;
	struct map *map;
	struct plan_request *requests;
	struct layout_domain *domains;
	struct layout layout;
	struct plan_accounts accounts;
} Job;

static void job_free(struct job *job)
{
	for (size_t i = 0; i < job->layout.domain_count; i++)
		layout_domain_free(&job->domains[i]);
	extent_list_free(&job->layout.pool);
	g_free(job->domains);
	g_free(job->requests);
	g_free(job->map);
	g_free(job->map_spec);
	g_free(job->guard_spec);
	g_free(job->fence_spec);
	g_strfreev(job->pool_specs);
	g_strfreev(job->domain_specs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_free)

static bool read_distance(const char *option, const char *spec, unsigned int least,
			  unsigned int *rows, GError **error)
{
	if (spec && !number_parse(spec, least, LAYOUT_MAX_DISTANCE, rows))
		return bad_input(error,
				 "%s: '%s' is out of range; give a whole number from %u to %d",
				 option, spec, least, LAYOUT_MAX_DISTANCE);
	return true;
}

/* A range may reach across the board's hole, which is left out, but not past the end of DRAM. */
static bool read_pool_range(struct job *job, const char *spec, GError **error)
{
	uint64_t start, end, top = map_phys_end(job->map), added = 0;

	if (!size_parse_range("--pool", spec, &start, &end, error))
		return false;
	if ((start | end) % FRAME_BYTES)
		return bad_input(error, "--pool %s: splits a page; use multiples of 4K", spec);
	for (unsigned int i = 0; i < job->map->span_count; i++) {
		const struct map_span *span = &job->map->spans[i];
		uint64_t from = MAX(start, span->phys), to = MIN(end, span->phys + span->bytes);

		if (from >= to)
			continue;
		if (extent_list_add(&job->layout.pool, from, to - from))
			return refuse(error, "out of memory");
		added += to - from;
	}
	if (end > top)
		return bad_input(error,
				 "--pool %s: the map's DRAM ends at %#" PRIx64
				 " (%s); end the pool there, or choose a larger map",
				 spec, top, human(top));
	if (!added)
		return bad_input(
			error,
			"--pool %s: lies in the PCI hole, or another gap of the map; choose a range of RAM",
			spec);
	if (added < end - start)
		notice("--pool %s: leaving out %s in the PCI hole or other gaps", spec,
		       human(end - start - added));
	return true;
}

static bool read_pool(struct job *job, GError **error)
{
	if (!job->pool_specs)
		return bad_input(error, "no pool given; add --pool START-END, such as 4G-8G");
	for (char **spec = job->pool_specs; *spec; spec++)
		if (!read_pool_range(job, *spec, error))
			return false;
	extent_list_normalize(&job->layout.pool);
	return true;
}

static bool read_request(const char *spec, struct plan_request *request, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(spec, ":", 2);

	if (g_strv_length(parts) != 2 || !layout_policy_parse(parts[0], &request->policy))
		return bad_input(
			error, "--domain %s: not a domain; write zebra:SIZE or fenced:SIZE", spec);
	return size_parse("--domain", parts[1], &request->safe_bytes, error);
}

static bool read_requests(struct job *job, GError **error)
{
	size_t count = job->domain_specs ? g_strv_length(job->domain_specs) : 0;

	if (!count)
		return bad_input(error,
				 "no domain given; add --domain POLICY:SIZE, such as zebra:1G");
	if (count > LAYOUT_MAX_DOMAINS)
		return bad_input(error, "more than the limit of %d domains; plan fewer",
				 LAYOUT_MAX_DOMAINS);
	job->requests = g_new0(struct plan_request, count);
	job->domains = g_new0(struct layout_domain, count);
	for (size_t i = 0; i < count; i++) {
		job->requests[i].guard_rows = job->guard_rows;
		job->requests[i].fence_rows = job->fence_rows;
		if (!read_request(job->domain_specs[i], &job->requests[i], error))
			return false;
	}
	return true;
}

static bool place(struct job *job, GError **error)
{
	size_t count = g_strv_length(job->domain_specs);
	struct plan_failure failure;
	int err = plan_domains(&job->layout, job->requests, count, job->domains, &failure);

	if (err == -ENOSPC && job->map->row_span)
		notice("each fence of this stated map takes %s; narrow its views if you can",
		       human(map_fence(job->map, job->fence_rows) * map_row_bytes(job->map)));
	if (err == -ENOSPC && job->map->coupled)
		notice("this map couples rows half a bank apart, and a pool can use a row only if it holds both");
	if (err == -ENOSPC)
		return refuse(error,
			      "domain %zu (%s) does not fit: the pool has room for %s (%" PRIu64
			      "K) of safe memory; enlarge the pool, or ask for less",
			      failure.request + 1, job->domain_specs[failure.request],
			      human(failure.fits), failure.fits / KIB);
	if (err == -ENOMEM)
		return refuse(error, "%s", failure.error.text);
	if (err)
		return bad_input(error, "--domain %s: %s", job->domain_specs[failure.request],
				 failure.error.text);
	job->layout.domains = job->domains;
	job->layout.domain_count = count;
	if (plan_account(&job->layout, job->fence_rows, &job->accounts, &failure.error))
		return refuse(error, "%s", failure.error.text);
	return true;
}

static bool verify(const struct layout *layout, GError **error)
{
	struct isolation_report report;
	int err = isolation_check(layout, ISOLATION_ALL, &report);

	if (err)
		return refuse(error, "cannot check the plan: %s", strerror(-err));
	if (report.total)
		return refuse(error,
			      "the checker rejects the plan: %s; please report this as a bug",
			      isolation_describe(layout, &report.first[0]).text);
	return true;
}

static void print_extents(const char *key, const struct extent_list *list)
{
	printf(",\"%s\":[", key);
	for (size_t i = 0; i < list->count; i++)
		printf("%s[%" PRIu64 ",%" PRIu64 "]", i ? "," : "", list->at[i].start,
		       list->at[i].bytes);
	putchar(']');
}

/* Streamed, because a terabyte has millions of extents and json-c would need gigabytes. */
static void print_json(const struct job *job)
{
	const struct plan_accounts *accounts = &job->accounts;
	g_autoptr(json_object) texts = json_object_new_object();

	json_set_text(texts, "confidence", job->map->confidence);
	printf("{\"domains\":[");
	for (size_t i = 0; i < job->layout.domain_count; i++) {
		printf("%s\n{\"policy\":\"%s\"", i ? "," : "",
		       layout_policy_name(job->domains[i].policy));
		print_extents("safe", &job->domains[i].safe);
		print_extents("guard", &job->domains[i].guard);
		putchar('}');
	}
	printf("],\n\"guard_rows\":%u,\"fence_rows\":%u,\"row_bytes\":%" PRIu64 ",\"views\":%u,\n",
	       job->guard_rows, job->fence_rows, map_row_bytes(job->map), job->map->views.count);
	printf("\"stated\":%s,\"confidence\":%s,\n", job->map->row_span ? "true" : "false",
	       json_object_to_json_string(json_object_object_get(texts, "confidence")));
	printf("\"accounts\":{\"pool\":%" PRIu64 ",\"safe\":%" PRIu64 ",\"guard\":%" PRIu64
	       ",\"fence\":%" PRIu64 ",\"edge\":%" PRIu64 ",\"free\":%" PRIu64 "}}\n",
	       accounts->pool, accounts->safe, accounts->guard, accounts->fence, accounts->edge,
	       accounts->free);
}

static void print_account(const char *name, uint64_t bytes, uint64_t pool)
{
	printf("%-6s %10s %6.1f%%\n", name, human(bytes), 100.0 * (double)bytes / (double)pool);
}

static void print_table(const struct job *job)
{
	const struct plan_accounts *accounts = &job->accounts;

	printf("%-6s %-6s %10s %10s %8s\n", "DOMAIN", "POLICY", "SAFE", "GUARD", "EXTENTS");
	for (size_t i = 0; i < job->layout.domain_count; i++) {
		const struct layout_domain *domain = &job->domains[i];

		printf("%-6zu %-6s %10s %10s %8zu\n", i + 1, layout_policy_name(domain->policy),
		       human(extent_list_bytes(&domain->safe)),
		       human(extent_list_bytes(&domain->guard)),
		       domain->safe.count + domain->guard.count);
	}
	putchar('\n');
	print_account("pool", accounts->pool, accounts->pool);
	print_account("safe", accounts->safe, accounts->pool);
	print_account("guard", accounts->guard, accounts->pool);
	print_account("fence", accounts->fence, accounts->pool);
	print_account("edge", accounts->edge, accounts->pool);
	print_account("free", accounts->free, accounts->pool);
	if (job->map->row_span)
		printf("\nChecked: fence-rows %u, as fences of %s.\nThis %s.\n", job->fence_rows,
		       human(map_fence(job->map, job->fence_rows) * map_row_bytes(job->map)),
		       job->map->confidence);
	else
		printf("\nChecked: guard-rows %u, fence-rows %u, views %u.\n", job->guard_rows,
		       job->fence_rows, job->map->views.count);
}

static bool make_plan(struct job *job, GError **error)
{
	if (!read_distance("--guard-rows", job->guard_spec, 1, &job->guard_rows, error) ||
	    !read_distance("--fence-rows", job->fence_spec, 0, &job->fence_rows, error))
		return false;
	job->layout.map = job->map = map_load(job->map_spec, error);
	if (!job->map)
		return false;
	if (!job->guard_spec)
		job->guard_rows = map_guard_rows(job->map, job->guard_rows);
	if (job->map->partial)
		notice("%s: " MAP_PARTIAL_WARNING, job->map_spec);
	return read_pool(job, error) && read_requests(job, error) && place(job, error) &&
	       verify(&job->layout, error);
}

static bool cmd_plan(int argc, char **argv, GError **error)
{
	g_auto(Job) job = {
		.guard_rows = LAYOUT_DEFAULT_GUARD_ROWS,
		.fence_rows = LAYOUT_DEFAULT_FENCE_ROWS,
	};
	gboolean json = false, svg = false;
	const GOptionEntry options[] = {
		MAP_OPTION(&job.map_spec),
		{ "pool", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &job.pool_specs,
		  "Physical memory to place in, END exclusive; repeats", "START-END" },
		{ "domain", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &job.domain_specs,
		  "zebra or fenced, and its safe memory; repeats", "POLICY:SIZE" },
		{ "guard-rows", 0, 0, G_OPTION_ARG_FILENAME, &job.guard_spec,
		  "Rows between a zebra domain's safe rows (default 1, or the map's)", "N" },
		{ "fence-rows", 0, 0, G_OPTION_ARG_FILENAME, &job.fence_spec,
		  "Unused rows between owners (default 8)", "N" },
		{ "svg", 0, 0, G_OPTION_ARG_NONE, &svg, "Print a picture of the rows", NULL },
		JSON_OPTION(&json),
		{ 0 },
	};

	if (!command_options(&argc, &argv, options, 0, error))
		return false;
	if (json && svg)
		return bad_input(error, "--json and --svg both use standard output; give one");
	if (!make_plan(&job, error))
		return false;
	if (svg)
		return picture_print(&job.layout, job.fence_rows, NULL, error);
	if (json)
		print_json(&job);
	else
		print_table(&job);
	return true;
}
DEFINE_COMMAND(cmd_plan, .name = "plan",
	       .arguments = "--map MAP --pool START-END... --domain POLICY:SIZE...",
	       .summary = "Place domains in a pool, offline, and check the result");
