// SPDX-License-Identifier: GPL-2.0-or-later
/* Misbehaves on request as it loads, to show that the lab notices. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>

static char *kind = "";
module_param(kind, charp, 0);

static int *nowhere;

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);

static void use_after_free(void)
{
	int *object = kzalloc(sizeof(*object), GFP_KERNEL | __GFP_NOFAIL);
	int *copy = object;

	OPTIMIZER_HIDE_VAR(copy);
	kfree(object);
	READ_ONCE(*copy);
}

/* Several, because a stale copy of an address on some stack would hide that one from kmemleak. */
static void leak(void)
{
	for (int i = 0; i < 16; i++)
		WRITE_ONCE(nowhere, kzalloc(64, GFP_KERNEL));
	WRITE_ONCE(nowhere, NULL);
}

static noinline void descend(unsigned int levels)
{
	char frame[SZ_512];

	memzero_explicit(frame, sizeof(frame));
	if (levels)
		descend(levels - 1);
	barrier_data(frame);
}

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static int __init trouble_init(void)
{
	if (!strcmp(kind, "use-after-free"))
		use_after_free();
	if (!strcmp(kind, "leak"))
		leak();
	if (!strcmp(kind, "deep-stack"))
		descend(SZ_16K / SZ_512);
	if (!strcmp(kind, "lock-order")) {
		lock_both(&first, &second);
		lock_both(&second, &first);
	}
	WARN_ON(!strcmp(kind, "warn"));
	if (!strcmp(kind, "oops"))
		WRITE_ONCE(*READ_ONCE(nowhere), 1);
	if (!strcmp(kind, "hang")) {
		local_irq_disable();
		for (;;)
			cpu_relax();
	}
	return 0;
}

static void __exit trouble_exit(void)
{
}

module_init(trouble_init);
module_exit(trouble_exit);
MODULE_DESCRIPTION("Controls for the ZebRAM lab");
MODULE_LICENSE("GPL");
