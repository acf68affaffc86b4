// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads those registers of AMD's memory controllers that sysfs does not show.
 * What they mean is left to user space.
 *
 * They are reached by writing an address to one register and reading another.
 * The kernel uses the same pairs, so user space could not do that safely. No
 * other register is ever written.
 */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/uaccess.h>

#include <asm/processor.h>

#include "compat.h"
#include "compat-msr.h"
#include "uapi/zebram-registers.h"

#define MAX_NODES 8
#define MAX_CHANNELS 12

#define DF_FIRST_DEVICE 0x18
#define DF_VERSION 0x40
#define DF_MAJOR_VERSION(value) ((value) >> 24 & 0xf)
#define DF_WINDOW_FUNCTION 4
#define DF_TRIES 8

#define UMC_FIRST 0x50000
#define UMC_STRIDE 0x100000
#define UMC_LAST_REGISTER 0x100

/* The pair of registers through which one instance of the fabric is read: FICAA and FICAD. */
struct window {
	u32 address, data;
	u32 reach; /* the first address that does not fit */
	unsigned int shift;
};

static const struct window df3_window = { 0x5c, 0x98, 0x800, 2 };
static const struct window df4_window = { 0x8c, 0xb8, 0x1000, 1 };

static DEFINE_MUTEX(window_lock);

static struct pci_dev *get_fabric(unsigned int node, unsigned int function)
{
	struct pci_dev *device =
		pci_get_domain_bus_and_slot(0, 0, PCI_DEVFN(DF_FIRST_DEVICE + node, function));

	if (device && device->vendor == PCI_VENDOR_ID_AMD)
		return device;
	pci_dev_put(device);
	return NULL;
}

static const struct window *window_of(unsigned int node)
{
	struct pci_dev *device = get_fabric(node, 0);
	u32 version;
	int err;

	if (!device)
		return NULL;
	err = pci_read_config_dword(device, DF_VERSION, &version);
	pci_dev_put(device);
	if (err)
		return NULL;
	switch (DF_MAJOR_VERSION(version)) {
	case 0:
		return &df3_window;
	case 4:
		return &df4_window;
	default:
		return NULL;
	}
}

/*
 * The kernel's amd_atl moves the same window, under a lock that it does not
 * export. So the address is read back, and a value counts only if it has stayed.
 */
static int read_window(struct pci_dev *device, const struct window *window, u32 address, u32 *value)
{
	for (int tries = 0; tries < DF_TRIES; tries++) {
		u32 after;

		if (pci_write_config_dword(device, window->address, address) ||
		    pci_read_config_dword(device, window->data, value) ||
		    pci_read_config_dword(device, window->address, &after))
			return -ENODEV;
		if (after == address)
			return 0;
	}
	return -EBUSY;
}

static int read_fabric(struct zebram_register *request)
{
	const struct window *window = window_of(request->node);
	struct pci_dev *device;
	u32 address, value = 0;
	int err;

	if (!window)
		return -ENODEV;
	if (request->instance >= MAX_CHANNELS || request->function > 7 ||
	    request->address >= window->reach || request->address % 4)
		return -EINVAL;
	device = get_fabric(request->node, DF_WINDOW_FUNCTION);
	if (!device)
		return -ENODEV;
	/* Bit 0 asks for one instance, where 0 would ask for all. */
	address = request->instance << 16 | request->function << 11 |
		  request->address / 4 << window->shift | 1;
	mutex_lock(&window_lock);
	err = read_window(device, window, address, &value);
	mutex_unlock(&window_lock);
	pci_dev_put(device);
	request->value = value;
	return err;
}

/* Elsewhere on that network, even a read can have effects. */
static int read_controller(struct zebram_register *request)
{
	u32 value = 0;
	int err;

	if (request->address / UMC_STRIDE >= MAX_CHANNELS || request->address % 4 ||
	    request->address % UMC_STRIDE - UMC_FIRST > UMC_LAST_REGISTER)
		return -EINVAL;
	err = amd_smn_read(request->node, request->address, &value);
	request->value = value;
	return err ? -ENODEV : 0;
}

static int read_end_of_ram(struct zebram_register *request)
{
	if (request->address != MSR_K8_TOP_MEM1 && request->address != MSR_K8_TOP_MEM2)
		return -EINVAL;
	if (rdmsrq_safe_on_cpu(cpumask_first(cpu_online_mask), request->address, &request->value))
		return -ENODEV;
	return 0;
}

static int read_register(struct zebram_register *request)
{
	if (request->node >= MAX_NODES)
		return -EINVAL;
	switch (request->space) {
	case ZEBRAM_REGISTER_MSR:
		return read_end_of_ram(request);
	case ZEBRAM_REGISTER_DF:
		return read_fabric(request);
	case ZEBRAM_REGISTER_SMN:
		return read_controller(request);
	default:
		return -EINVAL;
	}
}

static long registers_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *user = (void __user *)argument;
	struct zebram_register request;
	int err;

	if (command != ZEBRAM_REGISTER_READ)
		return -ENOTTY;
	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	err = read_register(&request);
	if (err)
		return err;
	return copy_to_user(user, &request, sizeof(request)) ? -EFAULT : 0;
}

/* The registers tell an attacker where to hammer. */
static int registers_open(struct inode *inode, struct file *file)
{
	return capable(CAP_SYS_ADMIN) ? 0 : -EPERM;
}

static const struct file_operations registers_fops = {
	.owner = THIS_MODULE,
	.open = registers_open,
	.unlocked_ioctl = registers_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice registers = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = ZEBRAM_REGISTERS_NAME,
	.fops = &registers_fops,
	.mode = 0400,
};

static int __init registers_init(void)
{
	if (boot_cpu_data.x86_vendor != X86_VENDOR_AMD || boot_cpu_data.x86 < 0x17 || !window_of(0))
		return -ENODEV;
	return misc_register(&registers);
}
module_init(registers_init);

static void __exit registers_exit(void)
{
	misc_deregister(&registers);
}
module_exit(registers_exit);

MODULE_DESCRIPTION("ZebRAM: reads the address decoding of AMD's memory controllers");
MODULE_LICENSE("GPL");
