// SPDX-License-Identifier: GPL-2.0-or-later
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/capability.h>
#include <linux/compat.h>
#include <linux/memory.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "frames.h"

static DEFINE_MUTEX(lock);
static struct znode *node;
static struct file *taker; /* until @node is striped */
static char label[ZEBRAM_NODE_LABEL_SIZE];

/* Written under the lock, and read without it. */
static int taken_nid = NUMA_NO_NODE;
static int striped_nid = NUMA_NO_NODE;

static int take(struct file *file, const s32 __user *arg)
{
	struct znode *taken;
	s32 nid;

	if (get_user(nid, arg))
		return -EFAULT;
	if (node)
		return -EBUSY;
	/* First, so that no memory joins the node while we take it. */
	WRITE_ONCE(taken_nid, nid);
	taken = znode_take(nid);
	if (IS_ERR(taken)) {
		WRITE_ONCE(taken_nid, NUMA_NO_NODE);
		return PTR_ERR(taken);
	}
	node = taken;
	taker = file;
	return 0;
}

static int get(struct file *file, struct zebram_node __user *arg)
{
	struct zebram_node info;
	u64 room;

	if (copy_from_user(&info, arg, sizeof(info)))
		return -EFAULT;
	if (info.reserved)
		return -EINVAL;
	if (!node || (taker && taker != file))
		return -ENODATA;
	room = info.nr_frames;
	info.start = PFN_PHYS(node->first_pfn);
	info.nr_frames = node->nr_frames;
	info.node = node->nid;
	memcpy(info.label, label, sizeof(label));
	if (copy_to_user(arg, &info, sizeof(info)))
		return -EFAULT;
	if (room < node->nr_frames)
		return -ENOSPC;
	if (copy_to_user(u64_to_user_ptr(info.frames), node->frames, node->nr_frames))
		return -EFAULT;
	return 0;
}

static int stripe(struct file *file, const struct zebram_node __user *arg)
{
	struct zebram_node info;
	u8 *wanted;
	int err;

	if (copy_from_user(&info, arg, sizeof(info)))
		return -EFAULT;
	if (taker != file)
		return -ENODATA;
	if (info.node != node->nid || info.start != PFN_PHYS(node->first_pfn) ||
	    info.nr_frames != node->nr_frames || info.reserved ||
	    !memchr(info.label, 0, sizeof(info.label)))
		return -EINVAL;
	wanted = vmemdup_user(u64_to_user_ptr(info.frames), info.nr_frames);
	if (IS_ERR(wanted))
		return PTR_ERR(wanted);
	err = znode_stripe(node, wanted);
	kvfree(wanted);
	if (err)
		return err;

	memcpy(label, info.label, sizeof(label));
	taker = NULL;
	__module_get(THIS_MODULE); /* for good */
	WRITE_ONCE(striped_nid, node->nid);
	pr_info("node %d is striped\n", node->nid);
	return 0;
}

static long dispatch(struct file *file, unsigned int command, void __user *arg)
{
	switch (command) {
	case ZEBRAM_NODE_TAKE:
		return take(file, arg);
	case ZEBRAM_NODE_GET:
		return get(file, arg);
	case ZEBRAM_NODE_STRIPE:
		return stripe(file, arg);
	default:
		return -ENOTTY;
	}
}

static long control_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	long err;

	if (!capable(CAP_SYS_ADMIN))
		return -EACCES;
	if (mutex_lock_killable(&lock))
		return -EINTR;
	err = dispatch(file, command, (void __user *)arg);
	mutex_unlock(&lock);
	return err;
}

static int control_open(struct inode *inode, struct file *file)
{
	return capable(CAP_SYS_ADMIN) ? nonseekable_open(inode, file) : -EACCES;
}

static int control_release(struct inode *inode, struct file *file)
{
	mutex_lock(&lock);
	if (taker == file) {
		znode_return(node);
		node = NULL;
		taker = NULL;
		WRITE_ONCE(taken_nid, NUMA_NO_NODE);
	}
	mutex_unlock(&lock);
	return 0;
}

static const struct file_operations control_operations = {
	.owner = THIS_MODULE,
	.open = control_open,
	.release = control_release,
	.unlocked_ioctl = control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static ssize_t striped_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%d\n", READ_ONCE(striped_nid));
}
static DEVICE_ATTR_RO(striped);

static struct attribute *control_attrs[] = { &dev_attr_striped.attr, NULL };
ATTRIBUTE_GROUPS(control);

static struct miscdevice control = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = ZEBRAM_NODE_NAME,
	.fops = &control_operations,
	.groups = control_groups,
	.mode = 0600,
};

/* New memory would be unguarded pages of the node. */
static int veto_online(struct notifier_block *block, unsigned long action, void *arg)
{
	const struct memory_notify *change = arg;

	if (action != MEM_GOING_ONLINE || pfn_to_nid(change->start_pfn) != READ_ONCE(taken_nid))
		return NOTIFY_OK;
	pr_notice("memory stays offline, because its node is striped\n");
	return notifier_from_errno(-EBUSY);
}

static struct notifier_block hotplug = { .notifier_call = veto_online };

static int __init znode_init(void)
{
	int err = register_memory_notifier(&hotplug);

	if (err)
		return err;
	err = misc_register(&control);
	if (err)
		unregister_memory_notifier(&hotplug);
	return err;
}

/*
 * An open file and a striped node each hold a reference to the module. Neither can exist by now,
 * so there are no frames to give back.
 */
static void __exit znode_exit(void)
{
	misc_deregister(&control);
	unregister_memory_notifier(&hotplug);
}

module_init(znode_init);
module_exit(znode_exit);
MODULE_DESCRIPTION(
	"Leaves a NUMA node only chosen frames, to keep its pages in separate DRAM rows");
MODULE_LICENSE("GPL");
