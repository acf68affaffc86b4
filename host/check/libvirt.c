// SPDX-License-Identifier: GPL-2.0-or-later
/* What libvirt needs to start a hardened VM. */
#include <string.h>
#include <uapi/zebram.h>

#include "check/check.h"
#include "core/file.h"

#define HOOK "/etc/libvirt/hooks/qemu.d/zebram"

struct finding check_hook(void)
{
	g_autofree char *virsh = g_find_program_in_path("virsh");

	if (!g_file_test(HOOK, G_FILE_TEST_IS_EXECUTABLE))
		return finding(
			virsh ? CHECK_FAILED : CHECK_WARNING, HOOK
			" is missing or not executable; install zebram again, then run 'systemctl reload libvirtd'");
	return finding(CHECK_OK, HOOK);
}

/* libvirt passes LD_PRELOAD on to QEMU if it has it, and then has the library loaded itself. */
struct finding check_cover(void)
{
	static const char *const daemons[] = { "libvirtd", "virtqemud" };

	for (size_t i = 0; i < G_N_ELEMENTS(daemons); i++) {
		g_autofree char *pid_file = g_strdup_printf("/run/%s.pid", daemons[i]);
		g_autofree char *pid = file_read_value(pid_file);
		g_autofree char *path = g_strdup_printf("/proc/%s/maps", pid ?: "0");
		g_autofree char *mappings = file_read_value(path);

		if (mappings && !strstr(mappings, ZEBRAM_COVER_LIBRARY))
			return finding(
				CHECK_FAILED,
				"%s runs without " ZEBRAM_COVER_LIBRARY
				", so no hardened VM would start; run 'systemctl daemon-reload && systemctl restart %s'",
				daemons[i], daemons[i]);
	}
	return finding(CHECK_OK, "no libvirt daemon runs without " ZEBRAM_COVER_LIBRARY);
}

struct finding check_apparmor(void)
{
	g_autofree char *enabled = file_read_value("/sys/module/apparmor/parameters/enabled");

	if (g_strcmp0(enabled, "Y"))
		return finding(
			CHECK_WARNING,
			"it is off, so one QEMU can open another's files; boot with apparmor=1, unless SELinux confines them");
	return finding(CHECK_OK, "enabled");
}

struct finding check_kvm(void)
{
	g_autofree char *amd = file_read_value("/sys/module/kvm_amd/parameters/npt");
	g_autofree char *intel = file_read_value("/sys/module/kvm_intel/parameters/ept");
	const char *paging = amd ?: intel;

	if (!paging)
		return finding(
			CHECK_FAILED,
			"neither kvm_intel nor kvm_amd is loaded; enable virtualization in the firmware");
	if (*paging != 'Y' && *paging != '1')
		return finding(CHECK_WARNING,
			       "nested paging is off, which is untested; load KVM with %s=1",
			       amd ? "npt" : "ept");
	return finding(CHECK_OK, "nested paging is on");
}
