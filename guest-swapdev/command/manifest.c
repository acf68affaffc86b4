// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "input/keyfile.h"
#include "manifest.h"

#define MANIFEST_VERSION 1
#define FW_CFG "/sys/firmware/qemu_fw_cfg"
#define REMEDY "the host's hook writes this file, so check the host's ZebRAM installation"

static bool parse_pci_path(struct manifest *manifest, const char *text)
{
	for (manifest->hops = 0; manifest->hops < MANIFEST_MAX_HOPS; text = text + 3) {
		char *dot;
		unsigned long slot = strtoul(text, &dot, 16);

		if (!isxdigit((unsigned char)*text) || slot > 0x1f || dot[0] != '.' ||
		    dot[1] < '0' || dot[1] > '7')
			return false;
		manifest->pci_path[manifest->hops++] = (struct pci_hop){ slot, dot[1] - '0' };
		if (dot[2] != '/')
			return !dot[2];
		text = dot;
	}
	return false;
}

static enum outcome get_number(const char *title, const char *key, const char *value, uint64_t min,
			       uint64_t max, uint64_t *number)
{
	if (!value)
		return bad_input("%s: %s is missing; " REMEDY, title, key);
	if (!number_parse(value, min, max, number))
		return bad_input("%s: %s is '%s', not a number from %" PRIu64 " to %" PRIu64
				 "; " REMEDY,
				 title, key, value, min, max);
	return OK;
}

/* The values are collected first, because guard_bytes decides whether the others must be valid. */
enum outcome manifest_parse(struct manifest *manifest, const char *title, const char *text)
{
	g_autofree char *version = NULL, *guard = NULL, *limit = NULL, *window = NULL, *path = NULL;
	const struct keyfile_key keys[] = {
		{ "version", keyfile_text, &version },	 { "guard-bytes", keyfile_text, &guard },
		{ "line-budget", keyfile_text, &limit }, { "window-ms", keyfile_text, &window },
		{ "pci-path", keyfile_text, &path },	 { 0 },
	};
	g_autoptr(GError) error = NULL;

	if (!keyfile_parse_with(title, text, MANIFEST_VERSION, keys,
				KEYFILE_TIGHT_COMMENTS | KEYFILE_SKIP_UNKNOWN, &error))
		return bad_input("%s", error->message);
	if (!version)
		return bad_input("%s: version is missing; " REMEDY, title);
	if (get_number(title, "guard_bytes", guard, 0, UINT64_C(1) << 44, &manifest->guard_bytes))
		return BAD_INPUT;
	if (!manifest->guard_bytes)
		return OK;
	if (get_number(title, "line_budget", limit, 2, UINT16_MAX, &manifest->line_limit) ||
	    get_number(title, "window_ms", window, 1, 1000, &manifest->window_ms))
		return BAD_INPUT;
	if (!path || !parse_pci_path(manifest, path))
		return bad_input("%s: pci_path is '%s', not a path such as 02.0/00.0; " REMEDY,
				 title, path ?: "");
	return OK;
}

enum outcome manifest_load(struct manifest *manifest)
{
	struct path path = path_format("%s" FW_CFG "/by_name/opt/zebram/manifest/raw", sysroot);
	g_autoptr(GString) text = NULL;
	enum outcome outcome;

	/*
	 * QEMU0002 is the fw_cfg device. Without its driver a manifest would go unseen, and a
	 * hardened VM would be taken for an ordinary one.
	 */
	if (file_exists(rooted("/sys/bus/acpi/devices/QEMU0002:00")) &&
	    !file_exists(rooted(FW_CFG)) && !module_load("qemu_fw_cfg"))
		return refuse(
			"cannot look for a manifest: the qemu_fw_cfg module does not load; install this kernel's modules");
	manifest->guard_bytes = 0;
	if (!file_exists(path.text))
		return OK;
	outcome = file_load(path.text, &text);
	if (outcome)
		return outcome;
	return manifest_parse(manifest, path.text, text->str);
}
