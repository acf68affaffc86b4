// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <inttypes.h>
#include <linux/kernel-page-flags.h>
#include <string.h>
#include <unistd.h>

#include "audit/frames.h"
#include "core/size.h"
#include "cover/kvm-pages.h"
#include "map/load.h"
#include "node/node.h"
#include "pool/device.h"
#include "pool/domain.h"
#include "remapper/isolation.h"

struct walk {
	Audit *audit;
	struct extent_list *seen;
	uint64_t *pages;
	uint64_t absent;
	uint64_t offset; /* of the walk's first page in the file */
	/* The region's extent that the walk has reached, and its offset in the file. */
	const struct extent *extent;
	uint64_t extent_offset;
};

/* The module replaces a frame that has failed with a spare one, which lies in safe rows. */
static bool is_replacement(const struct domain *domain, uint64_t frame)
{
	const struct region *spare = domain_find_region(domain, DOMAIN_SPARE_REGION);

	for (size_t i = 0; spare && i < spare->extents.count; i++)
		if (frame - spare->extents.at[i].start < spare->extents.at[i].bytes)
			return true;
	return false;
}

static bool has_failed(uint64_t frame)
{
	AUTO_CLOSE int file = -1;
	uint64_t flags = 0;

	file = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);
	if (pread(file, &flags, sizeof(flags), (off_t)(frame / FRAME_BYTES * sizeof(flags))) < 0)
		return false;
	return flags & (UINT64_C(1) << KPF_HWPOISON);
}

static void visit_page(uint64_t offset, uint64_t frame, void *data)
{
	struct walk *walk = data;
	uint64_t planned;

	offset += walk->offset;
	while (offset - walk->extent_offset >= walk->extent->bytes)
		walk->extent_offset += walk->extent++->bytes;
	planned = walk->extent->start + offset - walk->extent_offset;
	/* A page that has lost its frame to a memory error reaches nothing, until it is replaced. */
	if (frame == FRAME_ABSENT && !walk->absent && has_failed(planned))
		frame = planned;
	if (frame == FRAME_ABSENT) {
		walk->absent++;
		return;
	}
	if (frame != planned && is_replacement(walk->audit->domain, frame)) {
		++*walk->pages;
		return;
	}
	extents_add(walk->seen, frame, FRAME_BYTES);
	if (frame == planned)
		++*walk->pages;
	else
		walk->audit->stray_pages++;
}

/* Padding maps the domain's spare frames many times over, so its pages are not counted. */
static void visit_padding(uint64_t offset, uint64_t frame, void *data)
{
	if (frame != FRAME_ABSENT)
		extents_add(data, frame, FRAME_BYTES);
}

static const struct region *region_of(const struct domain *domain, const struct mapping *mapping)
{
	g_autofree char *file = g_path_get_basename(mapping->path);
	const struct region *region;

	file[strcspn(file, " ")] = '\0'; /* " (deleted)" */
	region = domain_find_region(domain, file);
	/* The hook binds the guard file to a path that ends in the domain's name. */
	if (!region && !strcmp(file, domain->name))
		region = domain_find_region(domain, DOMAIN_GUARD_FILE);
	return region;
}

bool frames_collect(Audit *audit, pid_t pid, const struct mapping *mapping,
		    struct layout_domain *seen, GError **error)
{
	const struct region *region = region_of(audit->domain, mapping);
	struct walk walk = { .audit = audit, .offset = mapping->offset };
	uint64_t bytes;

	if (!region) {
		audit_problem(audit, "process %d maps %s, which is no file of the domain", pid,
			      mapping->path);
		return true;
	}
	walk.extent = region->extents.at;
	walk.seen = region->kind == ZEBRAM_KIND_SAFE ? &seen->safe : &seen->guard;
	walk.pages = region->kind == ZEBRAM_KIND_SAFE ? &audit->safe_pages : &audit->guard_pages;
	/* These are counted apart, or they could hide that some guest RAM lies elsewhere. */
	if (g_str_equal(region->name, ZEBRAM_AUX_FILE))
		walk.pages = &audit->aux_pages;
	bytes = MIN(mapping->bytes, region->bytes - MIN(region->bytes, mapping->offset));
	if (!process_walk(pid, mapping->start, bytes, true, visit_page, &walk, error) ||
	    !process_walk(pid, mapping->start + bytes, mapping->bytes - bytes, false, visit_padding,
			  &seen->safe, error))
		return false;
	if (walk.absent)
		audit_problem(audit,
			      "%" PRIu64
			      " pages of %s could not be located in process %d; audit again",
			      walk.absent, region->name, pid);
	return true;
}

static bool run_checker(Audit *audit, const struct layout *layout, size_t index, GError **error)
{
	struct isolation_report report;
	int err = isolation_check(layout, index, &report);

	if (err)
		return refuse(error, "%s: the checker could not run: %s", audit->title,
			      strerror(-err));
	for (size_t i = 0; i < report.kept; i++)
		audit_problem(audit, "%s", isolation_describe(layout, &report.first[i]).text);
	if (report.total > report.kept)
		audit_problem(audit, "and %" PRIu64 " more frames or rows like these",
			      report.total - report.kept);
	return true;
}

bool frames_check_store(Audit *audit, const struct audit_context *context,
			const struct domain *store, GError **error)
{
	unsigned int index = 0;

	g_ptr_array_find(context->snapshot->stores, store, &index);
	return run_checker(audit, context->layout, context->snapshot->domains->len + index, error);
}

bool frames_check(Audit *audit, const struct audit_context *context, struct layout_domain *seen,
		  GError **error)
{
	struct layout layout = *context->layout;
	g_autofree struct layout_domain *domains =
		g_memdup2(layout.domains, layout.domain_count * sizeof(*layout.domains));
	unsigned int index = 0;

	g_ptr_array_find(context->snapshot->domains, audit->domain, &index);
	extents_append(&seen->safe, &domains[index].safe);
	extents_append(&seen->guard, &domains[index].guard);
	domains[index].safe = seen->safe;
	domains[index].guard = seen->guard;
	layout.domains = domains;
	return run_checker(audit, &layout, index, error);
}

static char *name_of(const struct mapping *block)
{
	if (is_kvms_page(block->path, block->bytes))
		return g_strdup("KVM's APIC-access page");
	if (*block->path == '/')
		return g_strdup(block->path);
	return g_strdup_printf("RAM block at %#" PRIx64, block->start);
}

void blocks_report(Audit *audit, const struct audit_context *context, const GPtrArray *mappings)
{
	const struct domain *domain = audit->domain;

	for (unsigned int i = 0; i < mappings->len; i++) {
		const struct mapping *block = mappings->pdata[i];
		g_autofree char *name = NULL;

		if (!mapping_is_guests_dram(block))
			continue;
		if (domain && !g_strcmp0(users_domain_of(context->users, block), domain->name))
			continue;
		name = name_of(block);
		audit_gap(audit, name, block->bytes);
		/* A VM without a domain has failed already, for that reason. */
		if (!domain)
			continue;
		if (domain->allow_uncovered && !context->no_exceptions)
			audit->excused_bytes += block->bytes;
		else
			audit_problem(
				audit,
				"the guest can hammer the host through %s (%s); remove that device, or restart the VM",
				name, human(block->bytes));
	}
}

/* With --isolate, all that QEMU's threads allocate comes from the striped node. */
static bool on_striped_node(Audit *audit)
{
	g_autoptr(NodeState) node = NULL;
	g_autoptr(GError) error = NULL;

	if (!audit->qemu || !node_binds(node_find(NULL), audit->qemu))
		return false;
	node = node_state_load(&error);
	if (!node) {
		audit_problem(audit, "%s", error->message);
		return false;
	}
	if (node->by_state[ZEBRAM_FRAME_LOOSE].count)
		audit_gap(audit, "the striped node's loose frames, which 'zebram node' lists", 0);
	return true;
}

bool tables_report(Audit *audit, const struct audit_context *context, GError **error)
{
	const struct domain *domain = audit->domain, *store;
	bool striped = on_striped_node(audit);
	unsigned int problems;

	if (!domain) {
		audit->tables_guarded = striped;
		if (!striped)
			audit_gap(audit, "KVM's table pages and QEMU's own memory", 0);
		return true;
	}
	if (!striped)
		audit_gap(audit, "QEMU's own memory, without --isolate", 0);

	store = snapshot_store_of(context->snapshot, domain);
	if (!store) {
		audit_problem(audit,
			      "an older release made its domain, without a cover; " RELOAD_MODULE);
		return true;
	}
	/* The module gives table pages to the holder alone. */
	if (audit->qemu && audit->qemu != domain->holder) {
		audit_problem(
			audit,
			"KVM's table pages are in ordinary rows; restart QEMU with LD_PRELOAD=" ZEBRAM_COVER_LIBRARY);
		return true;
	}
	problems = audit->problems->len;
	if (!frames_check_store(audit, context, store, error))
		return false;
	audit->table_pages = domain->table_pages;
	if (store->label.policy == LAYOUT_ZEBRA)
		audit->tables_guarded = audit->problems->len == problems;
	else
		audit_gap(audit, "hammering between table pages, which a stated map only fences",
			  0);
	return true;
}
