// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "core/file.h"
#include "map/registers.h"
#include "registers/uapi/zebram-registers.h"

#define DEVICE "/dev/" ZEBRAM_REGISTERS_NAME
#define PCI_DEVICES "sys/bus/pci/devices"

struct access {
	const char *pci_devices; /* the folder */
	int module;		 /* its device, on AMD */
};

static int read_pci(const struct access *access, struct dump_register *entry,
		    struct remap_error *error)
{
	g_autofree char *path = g_build_filename(
		access->pci_devices, dump_unit_name(DUMP_PCI, entry->unit).text, "config", NULL);
	AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
	uint32_t value;

	if (file < 0 && errno == ENOENT)
		return 0;
	/* To other users than root, the file seems to end after the header. */
	if (file < 0 || pread(file, &value, sizeof(value), entry->address) != sizeof(value))
		return remap_fail(
			error, EIO,
			"%s: cannot read register %#x; run this as root, on a kernel that reaches extended PCI configuration space",
			path, entry->address);
	entry->value = GUINT32_FROM_LE(value);
	return 0;
}

static int read_register(const void *context, struct dump_register *entry,
			 struct remap_error *error)
{
	const struct access *access = context;
	struct zebram_register request = { .address = entry->address };

	switch (entry->space) {
	case DUMP_PCI:
		return read_pci(access, entry, error);
	case DUMP_DF:
		request.space = ZEBRAM_REGISTER_DF;
		request.node = entry->unit >> 16;
		request.instance = entry->unit >> 8;
		request.function = entry->unit;
		break;
	case DUMP_SMN:
		request.space = ZEBRAM_REGISTER_SMN;
		request.node = entry->unit;
		break;
	default:
		request.space = ZEBRAM_REGISTER_MSR;
	}
	if (ioctl(access->module, ZEBRAM_REGISTER_READ, &request))
		return remap_fail(
			error, EIO,
			"cannot read register %#x of %s %s: %s; if the kernel is older than the CPU, upgrade it",
			entry->address, dump_space_name(entry->space),
			dump_unit_name(entry->space, entry->unit).text, g_strerror(errno));
	entry->value = request.value;
	return 0;
}

static int by_unit(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

static GArray *list_pci_units(const char *folder)
{
	GArray *units = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GDir) devices = g_dir_open(folder, 0, NULL);
	const char *name;
	uint32_t unit;

	while (devices && (name = g_dir_read_name(devices)))
		if (dump_parse_unit(DUMP_PCI, name, &unit))
			g_array_append_val(units, unit);
	g_array_sort(units, by_unit);
	return units;
}

static int open_module(bool live, GError **error)
{
	int module;

	if (!live) {
		(void)refuse(error, "the copy has no " REGISTERS_FILE
				    "; add what 'zebram map registers' prints on that host");
		return -1;
	}
	module = open(DEVICE, O_RDONLY | O_CLOEXEC);
	if (module < 0)
		(void)refuse(error,
			     DEVICE ": %s; as root, run 'modprobe " ZEBRAM_REGISTERS_NAME
				    "', which finds no device in a VM",
			     g_strerror(errno));
	return module;
}

static bool read_hardware(Facts *facts, const char *root, GError **error)
{
	g_autofree char *folder = g_build_filename(root, PCI_DEVICES, NULL);
	struct register_source source = { .cpu = { "", facts->family, facts->model } };
	bool live = g_str_equal(root, "/");
	g_autoptr(GArray) units = NULL;
	AUTO_CLOSE int module = -1;
	struct remap_error cause;

	g_strlcpy(source.cpu.vendor, facts->vendor, sizeof(source.cpu.vendor));
	if (controller_knows(&source.cpu) && g_str_equal(facts->vendor, "AuthenticAMD")) {
		module = open_module(live, error);
		if (module < 0)
			return false;
	} else if (controller_knows(&source.cpu) && live && facts->virtual) {
		return refuse(error, "a VM does not see them; run this on the bare machine");
	}
	units = list_pci_units(folder);
	source.pci_units = (const uint32_t *)units->data;
	source.pci_count = units->len;
	source.read = read_register;
	source.context = &(struct access){ folder, module };
	if (controller_capture(&facts->registers, &source, &cause))
		return refuse(error, "%s", cause.text);
	if (!facts->registers.count)
		return refuse(
			error,
			"the firmware hides their PCI devices; look for a setting that shows them");
	return true;
}

static bool read_copy(Facts *facts, const char *path, GError **error)
{
	g_autoptr(GString) text = file_read_text(path, DUMP_MAX_TEXT_BYTES, error);
	struct remap_error cause;
	struct dump whole = { 0 };
	int err;

	if (!text)
		return false;
	err = dump_read(&whole, text->str, &cause);
	if (!err)
		err = controller_recapture(&facts->registers, &whole, &cause);
	dump_free(&whole);
	if (err)
		return bad_input(error, "%s: %s", path, cause.text);
	return true;
}

void registers_gather(Facts *facts, const char *root)
{
	g_autofree char *path = g_build_filename(root, REGISTERS_FILE, NULL);
	g_autoptr(GError) error = NULL;
	bool good;

	if (!g_str_equal(root, "/") && g_file_test(path, G_FILE_TEST_EXISTS))
		good = read_copy(facts, path, &error);
	else
		good = read_hardware(facts, root, &error);
	if (good)
		return;
	dump_free(&facts->registers);
	facts->no_registers = g_strconcat(
		"the memory controller's registers were not read: ", error->message, NULL);
}

void registers_load_module(void)
{
	const char *command[] = { "/sbin/modprobe", "--quiet", ZEBRAM_REGISTERS_NAME, NULL };

	if (geteuid() || !__builtin_cpu_is("amd") || g_file_test(DEVICE, G_FILE_TEST_EXISTS))
		return;
	g_spawn_sync(NULL, (char **)command, NULL,
		     G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL,
		     NULL, NULL, NULL);
}

Facts *registers_of_host(GError **error)
{
	g_autoptr(Facts) facts = NULL;

	registers_load_module();
	facts = facts_read("/");
	if (facts->registers.count)
		return g_steal_pointer(&facts);
	(void)refuse(error, "%s", facts->no_registers);
	return NULL;
}
