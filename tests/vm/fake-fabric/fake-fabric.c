// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Gives a lab machine the registers of an EPYC with one socket, from inside its kernel.
 *
 * The Data Fabric appears as PCI device 00:18, with the window of version 4.
 * Calls of amd_smn_read(), and reads of the two MSRs that end RAM, are diverted.
 * Each write of "SPACE UNIT ADDRESS VALUE", in hexadecimal, to the parameter
 * "set" sets a register. Writing to "plug" makes the kernel find the device.
 */
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/pci.h>

#include <asm/msr.h>

#define FABRIC_DEVICE 0x18
#define WINDOW_FUNCTION 4
#define WINDOW_ADDRESS 0x8c
#define WINDOW_DATA 0xb8

/* The unit is nothing, a function, an instance times 8 plus a function, or a node. */
enum space {
	MSR,
	PCI,
	DF,
	SMN
};

static struct entry {
	u32 space, unit, address;
	u64 value;
} entries[4096];
static unsigned int count;

static struct pci_ops *real_ops;
static u32 window;

/* So many of the next reads through the window find that another user has moved it. */
static unsigned int interfere;
module_param(interfere, uint, 0600);

/* Writes to the fabric's own registers, other than the window's address. */
static unsigned int stray_writes;
module_param(stray_writes, uint, 0600);

/* The last entry for a register counts. */
static u64 get(enum space space, u32 unit, u32 address)
{
	for (unsigned int i = count; i--;)
		if (entries[i].space == space && entries[i].unit == unit &&
		    entries[i].address == address)
			return entries[i].value;
	return 0;
}

static u32 read_fabric(unsigned int function, u32 address)
{
	if (function == WINDOW_FUNCTION && address == WINDOW_ADDRESS)
		return window;
	if (function == WINDOW_FUNCTION && address == WINDOW_DATA) {
		if (interfere) {
			interfere--;
			window = 0;
		}
		if (!(window & 1))
			return 0;
		return get(DF, (window >> 16 & 0xff) * 8 + (window >> 11 & 7),
			   (window >> 1 & 0x3ff) * 4);
	}
	/* A host bridge with several functions, which Linux expects to have 4 KiB of registers. */
	if (address == PCI_CLASS_REVISION)
		return PCI_CLASS_BRIDGE_HOST << 16;
	if (address == PCI_CACHE_LINE_SIZE)
		return 0x80 << 16;
	return get(PCI, function, address);
}

static int read_config(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 *value)
{
	if (PCI_SLOT(devfn) != FABRIC_DEVICE)
		return real_ops->read(bus, devfn, where, size, value);
	*value = read_fabric(PCI_FUNC(devfn), where & ~3) >> where % 4 * 8 &
		 GENMASK(size * 8 - 1, 0);
	return 0;
}

static int write_config(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 value)
{
	if (PCI_SLOT(devfn) != FABRIC_DEVICE)
		return real_ops->write(bus, devfn, where, size, value);
	if (PCI_FUNC(devfn) == WINDOW_FUNCTION && where == WINDOW_ADDRESS)
		window = value;
	else if (where >= PCI_STD_HEADER_SIZEOF)
		stray_writes++;
	return 0;
}

static struct pci_ops fake_ops = { .read = read_config, .write = write_config };

static int fake_smn_read(u16 node, u32 address, u32 *value)
{
	*value = get(SMN, node, address);
	return 0;
}

static int fake_rdmsr(unsigned int cpu, u32 msr, u64 *value)
{
	*value = get(MSR, 0, msr);
	return 0;
}

static void notrace divert_smn(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			       struct ftrace_regs *regs)
{
	ftrace_get_regs(regs)->ip = (unsigned long)fake_smn_read;
}

static void notrace divert_msr(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			       struct ftrace_regs *regs)
{
	u32 msr = ftrace_get_regs(regs)->si;

	if (msr == MSR_K8_TOP_MEM1 || msr == MSR_K8_TOP_MEM2)
		ftrace_get_regs(regs)->ip = (unsigned long)fake_rdmsr;
}

static int divert(struct ftrace_ops *ops, char *name, ftrace_func_t function)
{
	int err;

	ops->func = function;
	ops->flags = FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_IPMODIFY;
	err = ftrace_set_filter(ops, name, strlen(name), 0);
	if (err)
		return err;
	return register_ftrace_function(ops);
}

static int set(const char *text, const struct kernel_param *parameter)
{
	struct entry *entry = &entries[count];

	if (count == ARRAY_SIZE(entries))
		return -ENOSPC;
	if (sscanf(text, "%x %x %x %llx", &entry->space, &entry->unit, &entry->address,
		   &entry->value) != 4)
		return -EINVAL;
	count++;
	return 0;
}
module_param_call(set, set, NULL, NULL, 0200);

static int plug(const char *text, const struct kernel_param *parameter)
{
	static struct ftrace_ops smn_hook, msr_hook;
	struct pci_bus *bus = pci_find_bus(0, 0);
	int err;

	if (real_ops)
		return -EBUSY;
	real_ops = pci_bus_set_ops(bus, &fake_ops);
	pci_lock_rescan_remove();
	pci_scan_slot(bus, PCI_DEVFN(FABRIC_DEVICE, 0));
	pci_bus_add_devices(bus);
	pci_unlock_rescan_remove();
	err = divert(&smn_hook, "amd_smn_read", divert_smn);
	if (err)
		return err;
	/* The letter is "l" in older kernels, and "q" in newer ones. */
	return divert(&msr_hook, "rdmsr?_safe_on_cpu", divert_msr);
}
module_param_call(plug, plug, NULL, NULL, 0200);

/* Having no exit function, the module cannot be unloaded from under the bus. */
static int __init fake_fabric_init(void)
{
	return 0;
}
module_init(fake_fabric_init);

MODULE_DESCRIPTION("The registers of an EPYC, for tests");
MODULE_LICENSE("GPL");
