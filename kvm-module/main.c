// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/module.h>

#include "control.h"
#include "domain.h"
#include "failure.h"
#include "hooks.h"
#include "huge.h"
#include "parallel.h"
#include "pool.h"
#include "super.h"

static int __init zebram_init(void)
{
	int err = zebram_region_init();

	if (err)
		return err;
	zebram_huge_init();
	err = zebram_parallel_init();
	if (err)
		goto exit_regions;
	err = zebram_domain_init();
	if (err)
		goto exit_parallel;
	err = zebram_hooks_init();
	if (err)
		goto exit_domains;
	err = zebram_failure_init();
	if (err)
		goto exit_hooks;
	err = register_filesystem(&zebram_fs_type);
	if (err)
		goto exit_failure;
	err = misc_register(&zebram_control);
	if (err)
		goto unregister;
	return 0;

unregister:
	unregister_filesystem(&zebram_fs_type);
exit_failure:
	zebram_failure_exit();
exit_hooks:
	zebram_hooks_exit();
exit_domains:
	zebram_domain_exit();
exit_parallel:
	zebram_parallel_exit();
exit_regions:
	zebram_region_exit();
	return err;
}

/*
 * Every listed domain and every mount holds a reference to the module. None of them can
 * therefore exist by now, and the whole pool can be released.
 */
static void __exit zebram_exit(void)
{
	misc_deregister(&zebram_control);
	unregister_filesystem(&zebram_fs_type);
	zebram_failure_exit();
	zebram_hooks_exit();
	zebram_domain_exit();
	zebram_parallel_exit();
	zebram_region_exit();
	mutex_lock(&zebram_lock);
	zebram_pool_release();
	mutex_unlock(&zebram_lock);
}

module_init(zebram_init);
module_exit(zebram_exit);
MODULE_DESCRIPTION("Serves chosen frames of memory as files, to keep VMs in separate DRAM rows");
MODULE_LICENSE("GPL");
