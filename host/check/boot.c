// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/utsname.h>

#include "check/boot.h"
#include "check/linux-range.h"
#include "core/file.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_ATTRIBUTE_BYTES 4
#define KERNEL_PREFIX "vmlinuz-"
#define POOL_UNIT "zebram-pool.service"

/* What a command prints, stripped, or NULL if it fails. */
static char *output_of(const char *const *command)
{
	g_autofree char *output = NULL;
	int status;

	if (!g_spawn_sync(NULL, (char **)command, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output,
			  NULL, &status, NULL) ||
	    status)
		return NULL;
	return g_strdup(g_strstrip(output));
}

static bool secure_boot_is_on(void)
{
	g_autoptr(GString) variable = file_read(SECURE_BOOT, 64, NULL);

	return variable && variable->len > EFI_ATTRIBUTE_BYTES &&
	       variable->str[EFI_ATTRIBUTE_BYTES];
}

/* Who signed a kernel's module: "" if nobody did, and NULL if there is no such module. */
static char *signer_of(const char *release, const char *name)
{
	return output_of(
		(const char *[]){ "/sbin/modinfo", "-k", release, "-F", "signer", name, NULL });
}

struct finding check_secure_boot(void)
{
	g_autofree char *signer = NULL;

	if (!secure_boot_is_on())
		return finding(CHECK_OK, "off");
	signer = output_of((const char *[]){ "/sbin/modinfo", "-F", "signer", "zebram", NULL });
	if (!signer || !*signer)
		return finding(
			CHECK_FAILED,
			"it is on and zebram.ko is not signed; build the module with DKMS, run 'mokutil --import /var/lib/dkms/mok.pub' and reboot");
	if (!g_file_test("/sys/module/zebram", G_FILE_TEST_EXISTS))
		return finding(
			CHECK_WARNING,
			"it is on; if modprobe rejects the key of '%s', run 'mokutil --import /var/lib/dkms/mok.pub' and reboot",
			signer);
	return finding(CHECK_OK, "on, and zebram.ko is signed by %s", signer);
}

/* The release of the kernel that the boot loader takes by default, or NULL. */
static char *newest_kernel(void)
{
	g_autoptr(GDir) boot = g_dir_open("/boot", 0, NULL);
	char *newest = NULL;
	const char *name;

	while (boot && (name = g_dir_read_name(boot))) {
		if (!g_str_has_prefix(name, KERNEL_PREFIX))
			continue;
		name += strlen(KERNEL_PREFIX);
		if (!newest || strverscmp(name, newest) > 0) {
			g_free(newest);
			newest = g_strdup(name);
		}
	}
	return newest;
}

static bool is_supported(const char *release)
{
	g_autofree char *series = g_strdup(release);
	char *minor = strchr(series, '.');

	if (!minor)
		return false;
	minor++;
	minor[strspn(minor, "0123456789")] = '\0';
	return strverscmp(series, OLDEST_LINUX) >= 0 && strverscmp(series, NEWEST_LINUX) <= 0;
}

struct module {
	const char *name;
	const char *serves;
	bool passing; /* it is loaded for one command, and nothing relies on it afterwards */
};

static const struct module modules[] = {
	{ "zebram", "every hardened VM" },
	{ "zebram-adxl", "'zebram map firmware'", .passing = true },
	{ "zebram-node", "--isolate and 'zebram node'" },
	{ "zebram-prefetch", "--no-prefetch" },
	{ "zebram-registers", "the map 'registers'" },
};

/* Whether a kernel has the module in a form that it would load. */
static bool has_module(const char *release, const char *name)
{
	g_autofree char *signer = signer_of(release, name);

	return signer && (*signer || !secure_boot_is_on());
}

/* The host cannot do without zebram.ko, or without another module that it has loaded. */
static bool is_needed(const struct module *module)
{
	g_autofree char *path = g_strconcat("/sys/module/", module->name, NULL);

	if (g_str_equal(module->name, "zebram"))
		return true;
	return !module->passing && g_file_test(g_strdelimit(path, "-", '_'), G_FILE_TEST_EXISTS);
}

static char *remedy_for(const char *release)
{
	g_autofree char *headers = g_strdup_printf("/lib/modules/%s/build/include", release);
	g_autofree char *signer = signer_of(release, "zebram");

	if (!is_supported(release))
		return g_strdup("this release supports Linux " OLDEST_LINUX " to " NEWEST_LINUX
				", so remove that kernel or upgrade ZebRAM");
	if (signer && !*signer && secure_boot_is_on())
		return g_strdup(
			"Secure Boot wants them signed, so install openssl and reinstall zebram-dkms");
	if (!g_file_test(headers, G_FILE_TEST_IS_DIR))
		return g_strdup_printf("install linux-headers-%s", release);
	return g_strdup_printf("run 'dkms autoinstall -k %s', which shows why", release);
}

struct finding check_next_kernel(void)
{
	g_autoptr(GString) lacking = g_string_new(NULL);
	g_autofree char *release = newest_kernel();
	enum check_state state = CHECK_WARNING;
	g_autofree char *remedy = NULL;
	struct utsname running;

	if (!release || uname(&running))
		return finding(
			CHECK_WARNING,
			"there is none in /boot to check; make sure that yours has zebram.ko");
	for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
		const char *name = modules[i].name;

		if (has_module(release, name))
			continue;
		if (is_needed(&modules[i]))
			state = CHECK_FAILED;
		else if (!has_module(running.release, name))
			continue; /* the reboot loses nothing */
		g_string_append_printf(lacking, "%s%s.ko (for %s)", lacking->len ? ", " : "", name,
				       modules[i].serves);
	}
	if (!lacking->len)
		return finding(CHECK_OK, "Linux %s has ZebRAM's modules", release);
	remedy = remedy_for(release);
	return finding(state, "Linux %s lacks %s; %s", release, lacking->str, remedy);
}

struct finding check_pool_unit(void)
{
	g_autofree char *state =
		output_of((const char *[]){ "systemctl", "is-enabled", POOL_UNIT, NULL });

	if (!state)
		return finding(CHECK_WARNING,
			       "nothing claims the pool at boot; run 'systemctl enable " POOL_UNIT
			       "'");
	return finding(CHECK_OK, POOL_UNIT " is %s", state);
}
