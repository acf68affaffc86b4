// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "core/size.h"
#include "pool/domain.h"

#define MOUNTS "/run/zebram/domains/"

static bool make_directory(const char *path, mode_t mode, GError **error)
{
	if (g_mkdir_with_parents(path, mode))
		return refuse(error, "%s: %s; check that /run is writable", path, strerror(errno));
	return true;
}

static bool publish(const char *name, uid_t uid, gid_t gid, GError **error)
{
	g_autofree char *directory = g_strconcat(MOUNTS, name, NULL);

	/* Unwritable, so that QEMU cannot put ordinary files here should the mount go. */
	if (!make_directory(MOUNTS, 0755, error) || !make_directory(directory, 0500, error))
		return false;
	return domain_mount(name, directory, uid, gid, error);
}

static void add_backend(GString *line, const char *id, const char *domain, const char *file,
			uint64_t bytes)
{
	g_string_append_printf(line,
			       " -object memory-backend-file,id=%s,size=%" PRIu64
			       "M,share=on,mem-path=" MOUNTS "%s/%s",
			       id, bytes / MIB, domain, file);
}

/* The device and the manifest must agree on this, or the guest does not find its swap. */
static char *guard_address(const struct standalone *options)
{
	return g_strdup_printf("%02x.0", options->guard_slot);
}

GStrv standalone_arguments(const struct domain_request *request, const struct standalone *options)
{
	const struct domain_file *ram = &request->files[0];
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree char *address = guard_address(options);

	g_string_printf(line, "-m %" PRIu64 "M -machine memory-backend=%s", ram->bytes / MIB,
			ram->name);
	add_backend(line, ram->name, request->name, ram->name, ram->bytes);
	g_string_append_printf(line,
			       " -fw_cfg name=" MANIFEST_FW_CFG_NAME ",file=" MOUNTS
			       "%s/" ZEBRAM_MANIFEST_FILE,
			       request->name);
	if (request->guard_bytes) {
		add_backend(line, "zebram-guard", request->name, DOMAIN_GUARD_FILE,
			    domain_guard_file_bytes(request->guard_bytes));
		g_string_append_printf(
			line, " -device ivshmem-plain,memdev=zebram-guard,master=on,addr=%s",
			address);
		if (!options->no_vmgenid)
			g_string_append(line, " -device vmgenid");
	}
	return g_strsplit(line->str, " ", 0);
}

bool standalone_create(const struct domain_request *request, const struct standalone *options,
		       GError **error)
{
	g_autofree char *path = guard_address(options);
	g_autofree char *manifest =
		manifest_text(request->guard_bytes ? path : "", request->guard_bytes);
	struct domain_request complete = *request;

	complete.manifest = manifest;
	if (!domain_create(&complete, error))
		return false;
	if (publish(request->name, options->uid, options->gid, error))
		return true;
	standalone_destroy(request->name, NULL);
	return false;
}

bool standalone_destroy(const char *name, GError **error)
{
	g_autofree char *directory = g_strconcat(MOUNTS, name, NULL);

	if (!domain_destroy(name, error) || !domain_unmount(directory, error))
		return false;
	rmdir(directory);
	return true;
}
