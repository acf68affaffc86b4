// SPDX-License-Identifier: GPL-2.0-or-later
/* The PCI driver: maps the guard BAR of the one device that it is bound to by hand. */
#include <linux/io.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/sizes.h>
#include <linux/suspend.h>

#include "driver.h"

/* The parameters are read when a device is bound. Later changes do not affect that device. */
static unsigned long guard_bytes;
module_param(guard_bytes, ulong, 0644);
MODULE_PARM_DESC(guard_bytes, "Usable bytes at the start of the BAR, from the manifest");

/* The line limit. Its parameter is named after the key in the manifest. */
static unsigned int line_limit = ZSTORE_DEFAULT_LINE_LIMIT;
module_param_named(line_budget, line_limit, uint, 0644);
MODULE_PARM_DESC(line_budget, "Transfers of one guard line in a window, from the manifest");

static unsigned int window_ms = ZSTORE_DEFAULT_WINDOW_NS / NSEC_PER_MSEC;
module_param(window_ms, uint, 0644);
MODULE_PARM_DESC(window_ms, "The DRAM refresh window, from the manifest");

static char profile[64] = "default";
module_param_string(profile, profile, sizeof(profile), 0644);
MODULE_PARM_DESC(profile, "How pages are stored");

static unsigned long cache_bytes;
module_param(cache_bytes, ulong, 0644);
MODULE_PARM_DESC(cache_bytes, "Size of the cache (0: 2% of RAM)");

static unsigned long size_bytes;
module_param(size_bytes, ulong, 0644);
MODULE_PARM_DESC(size_bytes, "Size to advertise (0: what always fits)");

static unsigned int scrub_seconds = 600;
module_param(scrub_seconds, uint, 0644);
MODULE_PARM_DESC(scrub_seconds, "Time for one pass of the scrubber (0: off)");

/* The one device that we drive. Claimed with cmpxchg(), as two probes can run at once. */
static struct pci_dev *zsd_bound;

/* The caller holds the parameters' lock. */
static int zsd_read_parameters(struct pci_dev *pdev, struct zstore_config *config)
{
	struct device *dev = &pdev->dev;
	unsigned long ram_pages = totalram_pages();

	if (!(pci_resource_flags(pdev, ZSD_BAR) & IORESOURCE_MEM) || !guard_bytes ||
	    guard_bytes > pci_resource_len(pdev, ZSD_BAR))
		return dev_err_probe(dev, -EINVAL, "BAR %d does not hold guard_bytes=%lu\n",
				     ZSD_BAR, guard_bytes);
	if (line_limit < ZSTORE_MIN_LINE_LIMIT || line_limit > U16_MAX || !window_ms ||
	    window_ms > MSEC_PER_SEC)
		return dev_err_probe(dev, -EINVAL, "cannot keep to %u transfers in %u ms\n",
				     line_limit, window_ms);
	if (cache_bytes / PAGE_SIZE > ram_pages / 2 || size_bytes / PAGE_SIZE > U32_MAX)
		return dev_err_probe(dev, -EINVAL, "cache_bytes or size_bytes is too large\n");

	*config = (struct zstore_config){
		.guard_bytes = guard_bytes,
		.profile = zint_profile_find(strim(profile)),
		.allocator = zint_kernel_allocator,
		.workers = num_online_cpus(),
		.cache_pages = cache_bytes ? DIV_ROUND_UP(cache_bytes, PAGE_SIZE)
					   : zstore_default_cache_pages(ram_pages * PAGE_SIZE),
		.slots = size_bytes / PAGE_SIZE,
		.line_limit = line_limit,
		.window_ns = window_ms * NSEC_PER_MSEC,
	};
	if (!config->profile || !zint_profile_is_safe(config->profile))
		return dev_err_probe(dev, ZSD_BAD_PROFILE, "no profile '%s' to swap with\n",
				     profile);
	return 0;
}

/*
 * We ask for a cached mapping, but the firmware's MTRRs can override that without an error, and so
 * does KVM on AMD below 4 GiB. Swap then works, but slowly, so warn.
 */
static void zsd_check_caching(struct pci_dev *pdev, void *guard)
{
	unsigned int level;
	pte_t *pte = lookup_address((unsigned long)guard, &level);

	if (pci_resource_start(pdev, ZSD_BAR) < SZ_4G || (pte && (pte_flags(*pte) & _PAGE_PCD)))
		pci_warn(pdev, "firmware left %pR uncached: swap will be slow\n",
			 &pdev->resource[ZSD_BAR]);
}

/*
 * The mapping is managed by devres, which undoes it after zsd_remove() has stopped all access to
 * guard memory.
 */
static void *zsd_map_guard(struct pci_dev *pdev, size_t bytes)
{
	resource_size_t start = pci_resource_start(pdev, ZSD_BAR);
	int err = pcim_enable_device(pdev);

	if (err)
		return ERR_PTR(err);
	if (!devm_request_mem_region(&pdev->dev, start, pci_resource_len(pdev, ZSD_BAR),
				     ZSD_DRIVER))
		return ERR_PTR(-EBUSY);
	return devm_memremap(&pdev->dev, start, bytes, MEMREMAP_WB);
}

static int zsd_attach(struct pci_dev *pdev)
{
	struct zstore_config config;
	struct zsd *zsd;
	int err;

	kernel_param_lock(THIS_MODULE);
	err = zsd_read_parameters(pdev, &config);
	kernel_param_unlock(THIS_MODULE);
	if (err)
		return err;

	config.guard = zsd_map_guard(pdev, config.guard_bytes);
	if (IS_ERR(config.guard))
		return dev_err_probe(&pdev->dev, PTR_ERR(config.guard), "cannot map the BAR\n");
	zsd_check_caching(pdev, config.guard);

	zsd = zsd_disk_create(&pdev->dev, &config);
	if (IS_ERR(zsd))
		return dev_err_probe(&pdev->dev, PTR_ERR(zsd), "cannot set up profile %s\n",
				     config.profile->name);
	pci_set_drvdata(pdev, zsd);
	zsd_scrub_start(zsd, READ_ONCE(scrub_seconds));
	pci_info(pdev, ZSD_DISK ": %u pages in %llu MiB of guard memory, profile %s\n",
		 zstore_slots(zsd->store), config.guard_bytes / SZ_1M, config.profile->name);
	return 0;
}

static int zsd_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	int err;

	if (cmpxchg(&zsd_bound, NULL, pdev))
		return -EBUSY;
	err = zsd_attach(pdev);
	if (err)
		WRITE_ONCE(zsd_bound, NULL);
	return err;
}

static void zsd_remove(struct pci_dev *pdev)
{
	struct zsd *zsd = pci_get_drvdata(pdev);

	zsd_scrub_stop(zsd);
	zsd_disk_remove(zsd);
	WRITE_ONCE(zsd_bound, NULL);
}

static struct pci_driver zsd_driver = {
	.name = ZSD_DRIVER,
	.probe = zsd_probe,
	.remove = zsd_remove,
};

/*
 * Guard memory does not survive power-off. An image on this device would be gone, and one on a
 * disk would wake without the pages that are swapped out here.
 */
static int zsd_veto_hibernation(struct notifier_block *block, unsigned long event, void *unused)
{
	if (event != PM_HIBERNATION_PREPARE || !READ_ONCE(zsd_bound))
		return NOTIFY_DONE;
	pr_err(ZSD_DISK ": hibernating would lose its pages; run 'zebram-swap disable' first\n");
	return notifier_from_errno(-EBUSY);
}

static struct notifier_block zsd_pm_notifier = { .notifier_call = zsd_veto_hibernation };

static int __init zsd_init(void)
{
	int err = register_pm_notifier(&zsd_pm_notifier);

	if (err)
		return err;
	err = pci_register_driver(&zsd_driver);
	if (err)
		unregister_pm_notifier(&zsd_pm_notifier);
	return err;
}

static void __exit zsd_exit(void)
{
	pci_unregister_driver(&zsd_driver);
	unregister_pm_notifier(&zsd_pm_notifier);
}

module_init(zsd_init);
module_exit(zsd_exit);

MODULE_DESCRIPTION("Checked swap in the guard rows of a ZebRAM virtual machine");
MODULE_LICENSE("GPL");
MODULE_VERSION(ZEBRAM_VERSION);
/*
 * The crypto API settles for its portable AES, which is built in, unless udev has already loaded
 * the module for AES-NI. The store would then keep the slow one for as long as it lives.
 */
MODULE_SOFTDEP("pre: aesni-intel");
