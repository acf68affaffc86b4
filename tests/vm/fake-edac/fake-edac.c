// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An EDAC driver for a memory controller that does not exist. It reports an error at each address
 * that is written to its parameter "corrected" or "uncorrected". The kernel's EDAC core is real.
 */
#include <linux/edac.h>
#include <linux/module.h>

/* Their header, drivers/edac/edac_mc.h, is not installed. */
struct mem_ctl_info *edac_mc_alloc(unsigned int mc_num, unsigned int n_layers,
				   struct edac_mc_layer *layers, unsigned int sz_pvt);
int edac_mc_add_mc_with_groups(struct mem_ctl_info *mci, const struct attribute_group **groups);
struct mem_ctl_info *edac_mc_del_mc(struct device *dev);
void edac_mc_free(struct mem_ctl_info *mci);
void edac_mc_handle_error(enum hw_event_mc_err_type type, struct mem_ctl_info *mci, u16 count,
			  unsigned long pfn, unsigned long offset, unsigned long syndrome, int top,
			  int middle, int low, const char *message, const char *detail);

static struct device *device;
static struct mem_ctl_info *controller;

static int report(const char *text, const struct kernel_param *parameter)
{
	const enum hw_event_mc_err_type *type = parameter->arg;
	unsigned long address;
	int err = kstrtoul(text, 0, &address);

	if (err)
		return err;
	if (!controller)
		return -ENODEV;
	edac_mc_handle_error(*type, controller, 1, address / PAGE_SIZE, address % PAGE_SIZE, 0, 0,
			     -1, -1, "memory read error", "imitated");
	return 0;
}

static const struct kernel_param_ops report_ops = { .set = report };
static enum hw_event_mc_err_type corrected = HW_EVENT_ERR_CORRECTED;
static enum hw_event_mc_err_type uncorrected = HW_EVENT_ERR_UNCORRECTED;
module_param_cb(corrected, &report_ops, &corrected, 0200);
module_param_cb(uncorrected, &report_ops, &uncorrected, 0200);

static int add_controller(void)
{
	struct edac_mc_layer layer = { EDAC_MC_LAYER_ALL_MEM, 1, true };
	struct mem_ctl_info *mci = edac_mc_alloc(0, 1, &layer, 0);
	int err;

	if (!mci)
		return -ENOMEM;
	mci->pdev = device;
	mci->mod_name = KBUILD_MODNAME;
	mci->ctl_name = KBUILD_MODNAME;
	mci->dev_name = KBUILD_MODNAME;
	mci->dimms[0]->nr_pages = 1;
	mci->dimms[0]->grain = 64;
	err = edac_mc_add_mc_with_groups(mci, NULL);
	if (err)
		edac_mc_free(mci);
	else
		controller = mci;
	return err;
}

static int __init fake_edac_init(void)
{
	int err;

	device = root_device_register(KBUILD_MODNAME);
	if (IS_ERR(device))
		return PTR_ERR(device);
	err = add_controller();
	if (err)
		root_device_unregister(device);
	return err;
}

static void __exit fake_edac_exit(void)
{
	edac_mc_del_mc(device);
	edac_mc_free(controller);
	root_device_unregister(device);
}

module_init(fake_edac_init);
module_exit(fake_edac_exit);
MODULE_DESCRIPTION("Imitated ECC errors for the ZebRAM lab");
MODULE_LICENSE("GPL");
