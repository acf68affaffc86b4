// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "core/file.h"
#include "core/process.h"
#include "core/size.h"
#include "cover/kvm-pages.h"

/* See Documentation/admin-guide/mm/pagemap.rst. */
#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_PFN ((UINT64_C(1) << 55) - 1)
#define BATCH 1024 /* IOV_MAX */

static bool unreadable(pid_t pid, const char *what, GError **error)
{
	return refuse(error,
		      "process %d: cannot read its %s: %s; check that it still runs, as root", pid,
		      what, strerror(errno));
}

static void mapping_free(void *data)
{
	struct mapping *mapping = data;

	g_free(mapping->path);
	g_free(mapping);
}

static struct mapping *parse_mapping(const char *line)
{
	struct mapping found = { 0 };
	unsigned int major, minor;
	int path = 0;
	uint64_t end;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %*u %n", &found.start, &end,
		   &found.offset, &major, &minor, &path) != 5 ||
	    !path)
		return NULL;
	found.bytes = end - found.start;
	found.device = makedev(major, minor);
	found.path = g_strdup(line + path);
	return g_memdup2(&found, sizeof(found));
}

GPtrArray *process_mappings(pid_t pid, bool flags, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, flags ? "smaps" : "maps");
	struct mapping *mapping, *last = NULL;
	g_autofree char *text = NULL;
	GPtrArray *mappings;
	char *rest;

	if (!g_file_get_contents(path, &text, NULL, NULL)) {
		unreadable(pid, "mappings", error);
		return NULL;
	}
	mappings = g_ptr_array_new_with_free_func(mapping_free);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		if (last && g_str_has_prefix(line, "VmFlags:"))
			last->ram_block = strstr(line, " dc");
		else if (!g_ascii_isupper(*line) && (mapping = parse_mapping(line)))
			g_ptr_array_add(mappings, last = mapping);
	return mappings;
}

bool mapping_is_guests_dram(const struct mapping *mapping)
{
	/* These are the registers and the memory of an assigned device. */
	static const char *const devices[] = { "anon_inode:[vfio-device]", "/dev/vfio/",
					       "/dev/vhost-vdpa" };

	for (size_t i = 0; i < G_N_ELEMENTS(devices); i++)
		if (g_str_has_prefix(mapping->path, devices[i]))
			return false;
	/* Recent kernels mark the ring of native AIO as QEMU marks RAM, but no guest can map it. */
	if (g_str_equal(mapping->path, "/[aio] (deleted)"))
		return false;
	return mapping->ram_block || is_kvms_page(mapping->path, mapping->bytes);
}

static bool read_entries(int pagemap, uint64_t start, size_t pages, uint64_t *entries)
{
	ssize_t bytes = pages * sizeof(*entries);

	errno = ESRCH; /* a process that has ended reads short */
	return pread(pagemap, entries, bytes, start / FRAME_BYTES * sizeof(*entries)) == bytes;
}

/* Reads a byte of each absent page through the process's own mapping. True if there was one. */
static bool touch_absent(pid_t pid, uint64_t start, size_t pages, const uint64_t *entries)
{
	struct iovec remote[BATCH];
	char sink[BATCH];
	size_t count = 0;

	for (size_t i = 0; i < pages; i++)
		if (!(entries[i] & PAGEMAP_PRESENT))
			remote[count++] =
				(struct iovec){ (void *)(uintptr_t)(start + i * FRAME_BYTES), 1 };
	/* A call ends at a page that cannot be read. That one stays absent for the visitor. */
	for (size_t done = 0; done < count; done++) {
		struct iovec local = { sink, count - done };
		ssize_t read = process_vm_readv(pid, &local, 1, remote + done, count - done, 0);

		if (read < 0 && errno != EFAULT)
			break;
		done += MAX(read, 0);
	}
	return count;
}

static uint64_t frame_of(uint64_t entry)
{
	return entry & PAGEMAP_PRESENT ? (entry & PAGEMAP_PFN) * FRAME_BYTES : FRAME_ABSENT;
}

bool process_walk(pid_t pid, uint64_t start, uint64_t bytes, bool populate, frame_visitor *visit,
		  void *data, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", pid);
	AUTO_CLOSE int pagemap = -1;
	uint64_t entries[BATCH];

	pagemap = open(path, O_RDONLY | O_CLOEXEC);
	if (pagemap < 0)
		return unreadable(pid, "page tables", error);
	for (uint64_t done = 0; done < bytes; done += BATCH * FRAME_BYTES) {
		size_t pages = MIN(BATCH, (bytes - done) / FRAME_BYTES);

		if (!read_entries(pagemap, start + done, pages, entries))
			return unreadable(pid, "page tables", error);
		if (populate && touch_absent(pid, start + done, pages, entries) &&
		    !read_entries(pagemap, start + done, pages, entries))
			return unreadable(pid, "page tables", error);
		for (size_t i = 0; i < pages; i++)
			visit(done + i * FRAME_BYTES, frame_of(entries[i]), data);
	}
	return true;
}

GStrv process_arguments(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
	g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
	g_autofree char *text = NULL;
	size_t length;

	if (!g_file_get_contents(path, &text, &length, NULL))
		return NULL;
	for (size_t at = 0; at < length; at += strlen(text + at) + 1)
		g_strv_builder_add(arguments, text + at);
	return g_strv_builder_end(arguments);
}
