// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "core/size.h"
#include "pool/device.h"
#include "pool/domain.h"

/* Firmware puts a smaller BAR below 4 GiB, where AMD's nested paging maps it uncached. */
#define MIN_GUARD_FILE_BYTES (2 * GIB)

#define ORDINARY_RAM_BYTES (512 * MIB)

uint64_t domain_guard_file_bytes(uint64_t guard_bytes)
{
	uint64_t bytes = MIN_GUARD_FILE_BYTES;

	while (bytes < guard_bytes && bytes < ZEBRAM_MAX_FILE_BYTES)
		bytes *= 2;
	return bytes;
}

unsigned int domain_portable_percent(unsigned int guard_rows)
{
	return MIN(100 * guard_rows, DOMAIN_MAX_SWAP_PERCENT);
}

uint64_t domain_swap_bytes(uint64_t ram_bytes, unsigned int percent)
{
	return ram_bytes + ram_bytes / MIB * (percent - 100) / 100 * MIB;
}

uint64_t domain_padding_bytes(const struct domain_request *request)
{
	if (!request->guard_bytes || request->unpadded)
		return 0;
	return domain_guard_file_bytes(MAX(request->guard_bytes, request->bar_bytes)) -
	       request->guard_bytes;
}

void domain_request_add(struct domain_request *request, const char *name, uint64_t bytes,
			uint32_t role)
{
	struct domain_file file = { name, bytes, request->files[0].node, role };

	request->files[request->nr_files++] = file;
}

/*
 * A scheduler knows a VM's RAM but not its devices. So all ordinary VMs get the same size, which
 * is more than most of them need. Only for small VMs would that be a noticeable waste.
 */
uint64_t domain_aux_bytes(uint64_t ram_bytes, uint64_t needed_bytes)
{
	if (ram_bytes < ORDINARY_RAM_BYTES)
		return needed_bytes;
	return MAX(needed_bytes, DOMAIN_ORDINARY_AUX_BYTES);
}

uint64_t domain_request_ram_bytes(const struct domain_request *request)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < request->nr_files; i++)
		if (request->files[i].role == ZEBRAM_REGION_GUEST)
			bytes += request->files[i].bytes;
	return bytes;
}

uint64_t domain_request_bytes(const struct domain_request *request)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < request->nr_files; i++)
		bytes += request->files[i].bytes;
	return bytes;
}

bool domain_check_name(const char *name, GError **error)
{
	size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-");

	if (g_ascii_isalnum(*name) && !name[length] && length < ZEBRAM_NAME_SIZE)
		return true;
	return bad_input(
		error,
		"'%.80s' is not a valid name; use up to %u letters, digits and \"_.-\", and start with a letter or digit",
		name, ZEBRAM_NAME_SIZE - 1);
}

static bool check_size(const char *file, uint64_t bytes, GError **error)
{
	if (bytes && !(bytes % FRAME_BYTES) && bytes <= ZEBRAM_MAX_FILE_BYTES)
		return true;
	return bad_input(error, "%s: cannot be %s; give a multiple of 4K up to %s", file,
			 human(bytes), human(ZEBRAM_MAX_FILE_BYTES));
}

bool domain_check_request(const struct domain_request *request, GError **error)
{
	if (!domain_check_name(request->name, error))
		return false;
	if (!request->nr_files || request->nr_files > DOMAIN_MAX_FILES)
		return bad_input(error, "%zu memory files; give 1 to %u", request->nr_files,
				 DOMAIN_MAX_FILES);
	for (size_t i = 0; i < request->nr_files; i++)
		if (!domain_check_name(request->files[i].name, error) ||
		    !check_size(request->files[i].name, request->files[i].bytes, error))
			return false;
	if (!request->guard_bytes)
		return true;
	if (request->policy != LAYOUT_ZEBRA)
		return bad_input(
			error,
			"a fenced domain has no guard rows to swap to; use the zebra policy");
	return check_size(DOMAIN_GUARD_FILE, request->guard_bytes, error);
}

bool domain_destroy(const char *name, GError **error)
{
	AUTO_CLOSE int device = -1;

	if (!domain_check_name(name, error))
		return false;
	if (!device_present())
		return true;
	/* Removing a domain cannot spoil another's plan, so nobody need wait while it is wiped. */
	device = device_open(LOCK_UN, error);
	if (device < 0)
		return false;
	if (!device_destroy(device, name))
		return device_failed("destroy the domain", error);
	return true;
}

bool domain_mount(const char *name, const char *directory, uid_t uid, gid_t gid, GError **error)
{
	g_autofree char *options = g_strdup_printf("domain=%s,uid=%u,gid=%u", name, uid, gid);

	if (!domain_check_name(name, error))
		return false;
	if (!mount(name, directory, ZEBRAM_FS_NAME, MS_NOSUID | MS_NODEV | MS_NOEXEC, options))
		return true;
	return refuse(
		error,
		"%s: cannot mount domain %s: %s; check the directory and 'zebram domain list'",
		directory, name, strerror(errno));
}

bool domain_unmount(const char *path, GError **error)
{
	struct statfs fs;

	while (!statfs(path, &fs) && fs.f_type == ZEBRAM_FS_MAGIC) {
		if (!umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW))
			continue;
		/* EINVAL means that @path lies inside a mount, but is not one itself. */
		if (errno == EINVAL)
			break;
		return refuse(error, "%s: cannot unmount: %s; run this as root", path,
			      strerror(errno));
	}
	return true;
}

#define MANIFEST_VERSION 1
/* The guest may transfer each line of guard memory this often in a refresh window. */
#define LINE_BUDGET 8
#define WINDOW_MS 64

char *manifest_text(const char *pci_path, uint64_t guard_bytes)
{
	return g_strdup_printf("version=%u\npci_path=%s\nguard_bytes=%" PRIu64
			       "\nline_budget=%u\nwindow_ms=%u\n",
			       MANIFEST_VERSION, pci_path, guard_bytes, LINE_BUDGET, WINDOW_MS);
}
