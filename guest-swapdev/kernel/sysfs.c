// SPDX-License-Identifier: GPL-2.0-or-later
/* /sys/block/zebram0/zebram/, as docs/guest.md describes it. */
#include <linux/device.h>
#include <linux/sysfs.h>

#include "driver.h"

static struct zsd *to_zsd(struct device *dev)
{
	return dev_to_disk(dev)->private_data;
}

#define DEFINE_STAT(file, field, kind, description)                                                \
	static ssize_t file##_show(struct device *dev, struct device_attribute *attr, char *buf)   \
	{                                                                                          \
		struct zstore_stats stats;                                                         \
                                                                                                   \
		zstore_get_stats(to_zsd(dev)->store, &stats);                                      \
		return sysfs_emit(buf, "%llu\n", stats.field);                                     \
	}                                                                                          \
	static DEVICE_ATTR_RO(file);

ZSD_STATS(DEFINE_STAT)

static ssize_t profile_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_zsd(dev)->config.profile->name);
}
static DEVICE_ATTR_RO(profile);

static ssize_t drain_cache_store(struct device *dev, struct device_attribute *attr, const char *buf,
				 size_t count)
{
	int err;

	if (!sysfs_streq(buf, "1"))
		return -EINVAL;
	err = zstore_drain_cache(to_zsd(dev)->store);
	if (err)
		return err;
	return count;
}
static DEVICE_ATTR_WO(drain_cache);

static ssize_t scrub_store(struct device *dev, struct device_attribute *attr, const char *buf,
			   size_t count)
{
	struct zstore *store = to_zsd(dev)->store;
	u32 cursor = 0;

	if (!sysfs_streq(buf, "1"))
		return -EINVAL;
	zstore_scrub(store, &cursor, zstore_slots(store));
	return count;
}
static DEVICE_ATTR_WO(scrub);

#define LIST_STAT(file, field, kind, description) &dev_attr_##file.attr,

static struct attribute *zsd_attributes[] = {
	&dev_attr_profile.attr,
	&dev_attr_drain_cache.attr,
	&dev_attr_scrub.attr,
	ZSD_STATS(LIST_STAT) NULL,
};

static const struct attribute_group zsd_group = { .name = ZSD_GROUP, .attrs = zsd_attributes };

const struct attribute_group *zsd_disk_groups[] = { &zsd_group, NULL };
