// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/kernel-page-flags.h>
#include <stdio.h>

#include "audit/pid.h"
#include "core/json.h"
#include "core/process.h"
#include "core/size.h"
#include "node/policy.h"
#include "node/state.h"
#include "pool/device.h"

/* Of a page outside the safe rows. */
enum kind {
	KIND_PRIVATE, /* the policy should have placed it */
	KIND_FILE,    /* or shared memory: placed by whoever touched it first */
	KIND_KERNEL,  /* the zero page and the vDSO, which all processes share */
	KINDS
};

static const char *const kind_names[KINDS] = { "private", "file", "kernel" };

struct census {
	const NodeState *node; /* NULL if none is striped */
	int page_flags;
	const struct mapping *mapping;
	uint64_t safe, outside[KINDS]; /* pages */
	uint64_t here[KINDS];	       /* of those outside, in @mapping */
	json_object *uncovered;
	GString *text;
};

static enum kind kind_of(const struct census *census, uint64_t frame)
{
	uint64_t flags;

	if (g_str_has_prefix(census->mapping->path, "[v"))
		return KIND_KERNEL;
	if (pread(census->page_flags, &flags, sizeof(flags), frame / FRAME_BYTES * sizeof(flags)) !=
	    sizeof(flags))
		return KIND_FILE; /* a device's */
	if (flags & (UINT64_C(1) << KPF_ZERO_PAGE))
		return KIND_KERNEL;
	return flags & (UINT64_C(1) << KPF_ANON) ? KIND_PRIVATE : KIND_FILE;
}

static void count_page(uint64_t offset, uint64_t frame, void *data)
{
	struct census *census = data;

	if (frame == FRAME_ABSENT)
		return;
	if (census->node && node_state_is_safe(census->node, frame))
		census->safe++;
	else
		census->here[kind_of(census, frame)]++;
}

static void name_mapping(struct census *census, enum kind kind)
{
	const struct mapping *mapping = census->mapping;
	const char *name = *mapping->path ? mapping->path : "[anonymous]";
	json_object *entry = json_append_object(census->uncovered);
	g_autofree char *printable = g_strescape(name, NULL);

	json_set_text(entry, "name", name);
	json_set_number(entry, "address", mapping->start);
	json_set_text(entry, "kind", kind_names[kind]);
	json_set_number(entry, "pages", census->here[kind]);
	g_string_append_printf(census->text, "  %-10s %" PRIu64 " %s pages at %#" PRIx64 " %s\n",
			       "uncovered", census->here[kind], kind_names[kind], mapping->start,
			       printable);
}

static bool take_census(struct census *census, pid_t pid, GError **error)
{
	g_autoptr(GPtrArray) mappings = process_mappings(pid, false, error);

	if (mappings && !mappings->len)
		return refuse(error, "process %d has no memory of its own; name a living program",
			      pid);
	for (unsigned int i = 0; mappings && i < mappings->len; i++) {
		const struct mapping *mapping = census->mapping = mappings->pdata[i];

		if (g_str_equal(mapping->path, "[vsyscall]")) /* has no page table entry */
			continue;
		if (!process_walk(pid, mapping->start, mapping->bytes, false, count_page, census,
				  error))
			return false;
		for (enum kind kind = 0; kind < KINDS; kind++) {
			if (census->here[kind])
				name_mapping(census, kind);
			census->outside[kind] += census->here[kind];
			census->here[kind] = 0;
		}
	}
	return mappings;
}

/* Why the process is not isolated, or NULL. */
static const char *judge(const struct census *census, bool bound, bool strict)
{
	if (!census->node)
		return "this host has no striped node; see 'zebram node'";
	if (!bound)
		return "not all of its threads are bound to the striped node; start it with 'zebram run'";
	if (census->outside[KIND_PRIVATE])
		return "some of its private pages are outside the safe rows; restart it with 'zebram run'";
	if (strict && census->outside[KIND_FILE])
		return "some of its file pages are outside the safe rows; run 'zebram node load' on the files";
	return NULL;
}

static bool audit_against(const NodeState *node, pid_t pid, bool strict, bool json, GError **error)
{
	AUTO_CLOSE int page_flags = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
	g_autoptr(json_object) report = json_object_new_object();
	g_autoptr(GString) text = g_string_new(NULL);
	struct census census = { .node = node, .page_flags = page_flags, .text = text };
	const char *problem;
	bool bound;

	if (page_flags < 0)
		return refuse(error, "/proc/kpageflags: %s; run this as root, on the host",
			      g_strerror(errno));
	json_set_number(report, "pid", pid);
	census.uncovered = json_set_array(report, "uncovered");
	bound = node && node_binds(node->info.node, pid);
	if (!take_census(&census, pid, error))
		return false;
	problem = judge(&census, bound, strict);
	json_set_bool(report, "isolated", !problem);
	json_set_bool(report, "bound", bound);
	json_set_number(report, "safe_pages", census.safe);
	json_set_text(report, "problem", problem);
	if (json)
		json_print(report);
	else
		printf("process %d: %s\n  %-10s %" PRIu64 " pages (%s) in safe rows\n%s", pid,
		       problem ? "NOT ISOLATED" : "isolated", "memory", census.safe,
		       human(census.safe * FRAME_BYTES), text->str);
	return !problem || refuse(error, "process %d: %s", pid, problem);
}

bool audit_pid(const char *pid, bool strict, bool json, GError **error)
{
	g_autofree char *folder = g_strconcat("/proc/", pid, NULL);
	g_autoptr(NodeState) node = NULL;
	guint64 number;

	if (!g_ascii_string_to_unsigned(pid, 10, 1, G_MAXINT, &number, NULL) ||
	    !g_file_test(folder, G_FILE_TEST_IS_DIR))
		return bad_input(error, "--pid: there is no process '%s'; see 'ps'", pid);
	if (node_find(NULL) != NODE_NONE && !(node = node_state_load(error)))
		return false;
	return audit_against(node, (pid_t)number, strict, json, error);
}
