// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <uapi/zebram.h>

#include "check/boot.h"
#include "check/check.h"
#include "core/file.h"
#include "core/size.h"
#include "libvirt/qemu.h"
#include "libvirt/selinux.h"
#include "map/fit.h"
#include "pool/config.h"
#include "pool/device.h"
#include "pool/snapshot.h"
#include "throttle/l3.h"
#include "throttle/plan.h"
#include "throttle/survey.h"

struct finding finding(enum check_state state, const char *format, ...)
{
	struct finding found = { .state = state };
	va_list args;

	va_start(args, format);
	found.text = g_strdup_vprintf(format, args);
	va_end(args);
	return found;
}

/* The map, the module and the pool. */

static struct finding check_map(void)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Config) config = config_load(NULL, &error);

	if (!config)
		return finding(CHECK_FAILED, "%s", error->message);
	if (config->map->row_span)
		return finding(CHECK_WARNING,
			       "%s serves only fenced VMs, and %s; measure the map to confirm it",
			       config->map_spec, config->map->confidence);
	return finding(CHECK_OK, "%s (%s)", config->map_spec,
		       *config->map->confidence ? config->map->confidence
						: "confidence not stated");
}

static struct finding check_module(void)
{
	g_autoptr(GError) error = NULL;
	AUTO_CLOSE int device = -1;

	device = device_open(LOCK_SH, &error);
	if (device < 0 || !device_check_current(device, &error))
		return finding(CHECK_FAILED, "%s", error->message);
	return finding(CHECK_OK, "zebram.ko is loaded");
}

static struct finding check_pool(void)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(NULL);
	g_autoptr(Config) config = config_load(NULL, NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;

	if (!snapshot)
		return finding(CHECK_FAILED, "it cannot be read; mend the module first");
	if (!snapshot->pool_bytes)
		return finding(CHECK_FAILED, "none is reserved; run 'zebram pool reserve'");
	if (config && !snapshot_check_map(snapshot, config->map_identity, &error))
		return finding(CHECK_FAILED, "%s", error->message);
	text = snapshot_describe_pool(snapshot, config);
	return finding(CHECK_OK, "%s", text);
}

static struct finding check_reach(void)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(NULL);
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned int i = 0; snapshot && i < snapshot->domains->len; i++) {
		const struct domain *domain = snapshot->domains->pdata[i];

		if (domain->label.policy == LAYOUT_ZEBRA && domain->label.guard_rows < 2)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       domain_title(domain));
	}
	if (!names->len)
		return finding(CHECK_OK, "no VM that has guard rows has fewer than 2");
	return finding(
		CHECK_WARNING,
		"Half-Double is not covered inside %s; harden with --guard-rows 2 on DRAM that shows it",
		names->str);
}

static struct finding check_vms(void)
{
	g_autoptr(Snapshot) snapshot = snapshot_take(NULL);
	g_autoptr(GPtrArray) unprotected = qemu_unprotected_vms(snapshot);
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned int i = 0; i < unprotected->len; i++)
		if (!qemu_has_policy_none(unprotected->pdata[i]))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       (char *)unprotected->pdata[i]);
	if (!names->len)
		return finding(CHECK_OK, "no VM runs that is neither hardened nor fenced");
	return finding(
		CHECK_WARNING,
		"the host can be hammered by %s; run 'zebram harden --all' or set 'unhardened = fence', and restart them",
		names->str);
}

/* Whether the map can be believed on this host. */

static struct finding check_fingerprint(void)
{
	g_autoptr(Config) config = config_load(NULL, NULL);
	g_autofree char *now = fingerprint_of_host();
	g_autofree char *missing = NULL;

	if (!config)
		return finding(CHECK_FAILED, "it cannot be confirmed; mend the map first");
	missing = fingerprint_changes(now, config->fingerprint ?: "", false);
	if (*missing)
		return finding(
			CHECK_WARNING,
			"a change of this host (%s) would go unnoticed; run 'zebram map accept' as root",
			missing);
	return finding(CHECK_OK, "the host is as it was when the map was chosen");
}

static struct finding check_coverage(void)
{
	g_autoptr(Config) config = config_load(NULL, NULL);
	g_autoptr(Facts) facts = facts_read("/");
	g_autoptr(GError) error = NULL;

	if (!config || !facts->ram.count)
		return finding(CHECK_WARNING, "it is unknown; run this as root, with a good map");
	if (!fit_check(facts, config->map, config->virtual_rows, &error))
		return finding(CHECK_FAILED, "%s", error->message);
	return finding(CHECK_OK, "the map describes all of this host's RAM");
}

static struct finding check_bare_metal(void)
{
	g_autoptr(Config) config = config_load(NULL, NULL);
	g_autoptr(Facts) facts = facts_read("/");

	if (config && config->virtual_rows)
		return finding(
			CHECK_WARNING,
			"the rows are virtual, so no DRAM is protected; on a bare machine, remove 'rows = virtual' from " CONFIG_PATH);
	if (facts->virtual)
		return finding(CHECK_FAILED, FACTS_VM_WARNING);
	return finding(CHECK_OK, "the CPU reports no hypervisor");
}

/* What libvirt needs to start a hardened VM. */

#define HOOK "/etc/libvirt/hooks/qemu.d/zebram"

static struct finding check_hook(void)
{
	g_autofree char *virsh = g_find_program_in_path("virsh");

	if (!g_file_test(HOOK, G_FILE_TEST_IS_EXECUTABLE))
		return finding(
			virsh ? CHECK_FAILED : CHECK_WARNING, HOOK
			" is missing or not executable; install zebram again, then run 'systemctl reload libvirtd'");
	return finding(CHECK_OK, HOOK);
}

/* libvirt passes LD_PRELOAD on to QEMU if it has it, and then has the library loaded itself. */
static struct finding check_cover(void)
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

static struct finding check_apparmor(void)
{
	g_autofree char *enabled = file_read_value("/sys/module/apparmor/parameters/enabled");

	if (g_strcmp0(enabled, "Y"))
		return finding(
			CHECK_WARNING,
			"it is off, so one QEMU can open another's files; boot with apparmor=1");
	return finding(CHECK_OK, "enabled");
}

static struct finding check_selinux(void)
{
	if (selinux_is_enforcing())
		return finding(CHECK_FAILED, SELINUX_REFUSAL);
	return finding(CHECK_OK, "it is not enforcing");
}

static struct finding check_kvm(void)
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

/* Throttling is optional, so a host that cannot do it is still ready. */

static struct finding check_limit(enum limit_vendor vendor, unsigned int l3s)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	struct limit_plan plan;
	struct threat threat = { 1, 1, 1 };

	/* No figures would help Intel, so do not ask for any. */
	if (vendor == LIMIT_AMD && !threat_load(NULL, &threat, &error))
		return finding(CHECK_WARNING, "%s", error->message);
	plan = limit_plan(vendor, &threat, l3s);
	if (!plan.sufficient) {
		text = limit_shortfall(&plan);
		return finding(CHECK_WARNING, "no limit is sufficient: %s", text);
	}
	text = limit_describe(&plan);
	return finding(CHECK_OK, "%s is sufficient", text);
}

static struct finding check_throttle(void)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Ledger) ledger = NULL;

	if (!ledger_exists() && !threat_is_known(NULL))
		return finding(CHECK_OK, "it is not in use");
	if (!g_file_test(RESCTRL_ROOT, G_FILE_TEST_IS_DIR))
		return finding(
			CHECK_WARNING,
			"this CPU or kernel has no resctrl, so nothing can be throttled; use guard rows or fences");
	if (!resctrl_is_mounted() && !ledger_exists())
		return check_limit(__builtin_cpu_is("intel") ? LIMIT_INTEL : LIMIT_AMD,
				   l3_count_online());
	if (!resctrl_is_mounted())
		return finding(CHECK_FAILED, "resctrl was unmounted; run 'zebram throttle on'");
	ledger = ledger_open(LOCK_SH, &error);
	if (!ledger)
		return finding(CHECK_WARNING, "%s", error->message);
	for (unsigned int i = 0; i < ledger->tenants->len; i++) {
		const struct tenant *tenant = ledger->tenants->pdata[i];
		g_autofree char *problem = survey_problem(ledger, tenant);

		if (problem)
			return finding(tenant_requires(tenant) ? CHECK_FAILED : CHECK_WARNING,
				       "tenant '%s': %s", tenant->name, problem);
	}
	return check_limit(ledger->resctrl->vendor, l3_count(&ledger->resctrl->l3s));
}

const struct check checks[] = {
	/* clang-format off */
	{ "map", check_map },
	{ "fingerprint", check_fingerprint },
	{ "coverage", check_coverage },
	{ "bare-metal", check_bare_metal },
	{ "module", check_module },
	{ "pool", check_pool },
	{ "kvm", check_kvm },
	{ "hook", check_hook },
	{ "cover", check_cover },
	{ "apparmor", check_apparmor },
	{ "selinux", check_selinux },
	{ "vms", check_vms },
	{ "reach", check_reach },
	{ "throttle", check_throttle },
	{ "secure-boot", check_secure_boot },
	{ "next-kernel", check_next_kernel },
	{ "pool-unit", check_pool_unit },
	{ 0 },
	/* clang-format on */
};
