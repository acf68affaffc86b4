// SPDX-License-Identifier: GPL-2.0-or-later
/* What the hook works out from a starting VM's XML: files, nodes, PCI path and directory. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
#include <ftw.h>
#include <stdio.h>

#include "core/size.h"
#include "libvirt/affinity.h"
#include "libvirt/feature.h"
#include "libvirt/paths.h"
#include "libvirt/pci.h"

#define CELLS                                                                                      \
	"<cpu><numa><cell id='0' cpus='0' memory='1025'/>"                                         \
	"<cell id='1' cpus='1-2' memory='1' unit='G'/></numa></cpu>"                               \
	"<devices><memory model='dimm'><alias name='dimm3'/><target>"                              \
	"<size unit='M'>128</size><node>1</node></target></memory></devices>"
#define PINS "<cputune><vcpupin vcpu='0' cpuset='5'/><vcpupin vcpu='2' cpuset='0-4,^4'/></cputune>"
#define BRIDGE(index, model, bus, slot, function)                                                  \
	"<controller type='pci' index='" #index "' model='" model "'><address type='pci'"          \
	" bus='" #bus "' slot='" #slot "' function='" #function "'/></controller>"
#define SHMEM(bus) "<shmem><address type='pci' bus='" #bus "' slot='0x1f'/></shmem>"

static char *scratch;

static char *put(const char *name, const char *text)
{
	char *path = g_build_filename(scratch, name, NULL);
	g_autofree char *folder = g_path_get_dirname(path);

	assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
	assert_true(g_file_set_contents(path, text, -1, NULL));
	return path;
}

static struct vm *vm_with(const char *body)
{
	g_autofree char *text = g_strdup_printf("<domain><name>x</name>%s</domain>", body);
	struct vm *vm = vm_parse(text, NULL);

	assert_non_null(vm);
	return vm;
}

/* @expected has "FILE:MIB@NODE" for each block, and "!" where the node is a must. */
static void assert_blocks(const char *body, const char *expected)
{
	g_autoptr(vm_t) vm = vm_with(body);
	g_autoptr(GArray) blocks = memory_blocks(vm, NULL);
	g_autoptr(GString) found = g_string_new(NULL);

	for (unsigned int i = 0; i < blocks->len; i++) {
		const struct memory_block *block = &g_array_index(blocks, struct memory_block, i);
		struct affinity place;

		assert_true(affinity_of(vm, block, i, scratch, &place, NULL));
		g_string_append_printf(found, "%s%s:%d@%d%s", i ? " " : "", block->file,
				       (int)(block->bytes / MIB), place.node,
				       place.required ? "!" : "");
	}
	assert_string_equal(found->str, expected);
}

static void blocks_go_where_the_xml_asks(void **state)
{
	g_free(put("online", "0-1\n"));
	g_free(put("node0/cpulist", "0-3\n"));
	g_free(put("node1/cpulist", "4-7\n"));
	assert_blocks("<memory>2048</memory>", "pc.ram:2@-1");
	assert_blocks("<memory>2048</memory><vcpu cpuset='6-7'>1</vcpu>", "pc.ram:2@1");
	assert_blocks(
		"<memory>2048</memory><numatune><memory mode='preferred' nodeset='1'/></numatune>",
		"pc.ram:2@1");
	assert_blocks(CELLS PINS, "ram-node0:2@1 ram-node1:1024@0 dimm3:128@0");
	assert_blocks(CELLS "<numatune><memory mode='strict' nodeset='0-1'/></numatune>",
		      "ram-node0:2@0 ram-node1:1024@1 dimm3:128@0");
	assert_blocks(CELLS PINS "<numatune><memory mode='strict' nodeset='0'/>"
				 "<memnode cellid='1' mode='strict' nodeset='1'/></numatune>",
		      "ram-node0:2@0! ram-node1:1024@1! dimm3:128@1!");
}

static void assert_path(const char *devices, const char *expected)
{
	g_autofree char *body = g_strdup_printf("<devices>%s</devices>", devices);
	g_autoptr(vm_t) vm = vm_with(body);
	g_autofree char *path = pci_path(xml_find(vm->root, "devices/shmem"), NULL);

	assert_string_equal(path ?: "refused", expected);
}

static void pci_paths_start_at_the_root_bus(void **state)
{
	assert_path(SHMEM(0x00), "1f.0");
	assert_path(BRIDGE(16, "pcie-to-pci-bridge", 0x03, 0x00, 0x0)
			    BRIDGE(3, "pcie-root-port", 0x00, 0x02, 0x5) SHMEM(0x10),
		    "02.5/00.0/1f.0");
	assert_path(BRIDGE(1, "pci-expander-bus", 0x00, 0x05, 0x0) SHMEM(0x01), "refused");
	assert_path(BRIDGE(1, "pci-bridge", 0x01, 0x05, 0x0) SHMEM(0x01), "refused");
	assert_path("<shmem/>", "refused");
}

static uint64_t guard_mib(unsigned int ram_mib, const char *attributes)
{
	g_autofree char *body = g_strdup_printf(
		"<memory unit='M'>%u</memory><metadata><z:vm xmlns:z='" XML_ZEBRAM_NAMESPACE
		"' version='1' guard-rows='2'><z:guard unit='M' %s>1000</z:guard></z:vm></metadata>",
		ram_mib, attributes);
	g_autoptr(vm_t) vm = vm_with(body);

	return guard_bytes(vm) / MIB;
}

static void guard_memory_is_what_the_xml_records(void **state)
{
	/* This is what the first release wrote. */
	assert_int_equal(guard_mib(1500, ""), 1000);
	assert_int_equal(guard_mib(1000, "follows='memory' percent='200'"), 2000);
	assert_int_equal(guard_mib(501, "follows='memory' percent='359'"), 1798);
	assert_int_equal(guard_mib(3000, "follows='memory' percent='359'"), 4096);
	assert_int_equal(guard_mib(1000, "follows='memory' percent='359' limit='2048'"), 2048);
	assert_int_equal(guard_mib(1000, "follows='memory' percent='99999'"), 8000);
}

static void assert_ramdir(unsigned int id, const char *name, const char *expected)
{
	g_autofree char *text = g_strdup_printf(
		"#memory_backing_dir = \"/no\"\r\n memory_backing_dir='%s' # moved\r\n", scratch);
	g_autofree char *conf = put("qemu.conf", text);
	g_autofree char *path = ramdir_find(conf, id, name, NULL);

	assert_string_equal(path ? strrchr(path, '/') + 1 : "refused", expected);
}

static void only_libvirts_own_directory_is_found(void **state)
{
	g_free(put("libvirt/qemu/7-a-name-of-more-than-/x", ""));
	g_free(put("libvirt/qemu/8-äääääääääääääääääääa/x", ""));
	g_free(put("libvirt/qemu/9-ääääääääää/x", ""));
	assert_ramdir(7, "a-name-of-more-than-twenty", "7-a-name-of-more-than-");
	assert_ramdir(8, "äääääääääääääääääääabc", "8-äääääääääääääääääääa");
	assert_ramdir(9, "äääääääääääääääääääabc", "9-ääääääääää");
	assert_ramdir(7, "a-name", "refused");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_go_where_the_xml_asks),
		cmocka_unit_test(pci_paths_start_at_the_root_bus),
		cmocka_unit_test(guard_memory_is_what_the_xml_records),
		cmocka_unit_test(only_libvirts_own_directory_is_found),
	};
	int failed;

	scratch = g_dir_make_tmp("zebram-XXXXXX", NULL);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return failed;
}
