// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <linux/kernel-page-flags.h>

#include "audit/audit.h"
#include "core/file.h"
#include "core/process.h"
#include "core/size.h"
#include "node/node.h"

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
	GArray *uncovered;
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

static void gap_clear(void *gap)
{
	g_free(((struct pid_gap *)gap)->name);
}

static void add_gap(struct census *census, enum kind kind)
{
	const struct mapping *mapping = census->mapping;
	struct pid_gap gap = { g_strdup(*mapping->path ? mapping->path : "[anonymous]"),
			       kind_names[kind], mapping->start, census->here[kind] };

	g_array_append_val(census->uncovered, gap);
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
				add_gap(census, kind);
			census->outside[kind] += census->here[kind];
			census->here[kind] = 0;
		}
	}
	return mappings;
}

/* Why the process is not isolated, or NULL. */
static const char *judge(const struct census *census, bool bound, bool judge_files)
{
	if (!census->node)
		return "this host has no striped node; see 'zebram node'";
	if (!bound)
		return "not all of its threads are bound to the striped node; start it with 'zebram run'";
	if (census->outside[KIND_PRIVATE])
		return "some of its private pages are outside the safe rows; restart it with 'zebram run'";
	if (judge_files && census->outside[KIND_FILE])
		return "some of its file pages are outside the safe rows; run 'zebram node load' on the files";
	return NULL;
}

bool audit_pid(pid_t pid, bool judge_files, PidAudit *audit, GError **error)
{
	g_autoptr(NodeState) node = NULL;
	AUTO_CLOSE int page_flags = -1;
	struct census census;

	audit->uncovered = g_array_new(false, false, sizeof(struct pid_gap));
	g_array_set_clear_func(audit->uncovered, gap_clear);
	if (node_find(NULL) != NODE_NONE) {
		node = node_state_load(error);
		if (!node)
			return false;
	}
	page_flags = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
	if (page_flags < 0)
		return refuse(error, "/proc/kpageflags: %s; run this as root, on the host",
			      g_strerror(errno));
	audit->virtual_rows = node && node->virtual_rows;
	audit->bound = node && node_binds(node->info.node, pid);
	census = (struct census){ node, page_flags, .uncovered = audit->uncovered };
	if (!take_census(&census, pid, error))
		return false;
	audit->safe_pages = census.safe;
	audit->problem = judge(&census, audit->bound, judge_files);
	return true;
}
