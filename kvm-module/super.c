// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/fs_context.h>
#include <linux/fs_parser.h>
#include <linux/magic.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/statfs.h>

#include "compat.h"
#include "domain.h"
#include "file.h"
#include "super.h"

struct mount_options {
	char domain[ZEBRAM_NAME_SIZE];
	kuid_t uid;
	kgid_t gid;
};

enum {
	OPT_DOMAIN,
	OPT_UID,
	OPT_GID
};

static const struct fs_parameter_spec parameters[] = {
	fsparam_string("domain", OPT_DOMAIN),
	fsparam_u32("uid", OPT_UID),
	fsparam_u32("gid", OPT_GID),
	{},
};

/*
 * libvirt deletes the files when a VM stops; that removes them from this mount
 * alone. Nothing can be created, so memory that was not planned for fails.
 */
static const struct inode_operations root_operations = {
	.lookup = simple_lookup,
	.unlink = simple_unlink,
};

static int show_options(struct seq_file *out, struct dentry *root)
{
	const struct zdomain *domain = root->d_sb->s_fs_info;

	seq_show_option(out, "domain", domain->name);
	return 0;
}

/*
 * KVM needs a mapping aligned to its pages. QEMU picks the address itself, libvirt
 * cannot tell it an alignment, and the only page size it asks for is hugetlbfs's.
 */
static int zebram_statfs(struct dentry *dentry, struct kstatfs *fs)
{
	const struct zregion *region = d_inode(dentry)->i_private;
	int err = simple_statfs(dentry, fs);

	if (region && (region->info.flags & ZEBRAM_REGION_HUGE)) {
		fs->f_type = HUGETLBFS_MAGIC;
		fs->f_bsize = ZEBRAM_HUGE_BYTES;
	}
	return err;
}

static const struct super_operations super_operations = {
	.statfs = zebram_statfs,
	.drop_inode = inode_just_drop,
	.show_options = show_options,
};

static struct inode *make_inode(struct super_block *sb, const struct mount_options *options,
				umode_t mode)
{
	struct inode *inode = new_inode(sb);

	if (!inode)
		return NULL;
	inode->i_ino = get_next_ino();
	inode->i_mode = mode;
	inode->i_uid = options->uid;
	inode->i_gid = options->gid;
	simple_inode_init_ts(inode);
	return inode;
}

static int add_root(struct super_block *sb, const struct mount_options *options)
{
	struct inode *inode = make_inode(sb, options, S_IFDIR | 0700);

	if (!inode)
		return -ENOMEM;
	inode->i_op = &root_operations;
	inode->i_fop = &simple_dir_operations;
	set_nlink(inode, 2);
	sb->s_root = d_make_root(inode);
	return sb->s_root ? 0 : -ENOMEM;
}

/* Takes over the reference to @inode. */
static int add_name(struct super_block *sb, const char *name, struct inode *inode)
{
	struct dentry *dentry = d_alloc_name(sb->s_root, name);

	if (!dentry) {
		iput(inode);
		return -ENOMEM;
	}
	d_make_persistent(dentry, inode);
	dput(dentry);
	return 0;
}

static int add_file(struct super_block *sb, const struct mount_options *options,
		    struct zregion *region)
{
	struct inode *inode = make_inode(sb, options, S_IFREG | 0600);

	if (!inode)
		return -ENOMEM;
	inode->i_op = &zebram_file_inode_operations;
	inode->i_fop = &zebram_file_operations;
	inode->i_private = region;
	inode->i_size = region->info.file_bytes;
	inode_set_bytes(inode, PFN_PHYS(region->nr_pages));
	return add_name(sb, region->info.name, inode);
}

static int add_manifest(struct super_block *sb, const struct mount_options *options,
			const struct zcover *cover)
{
	struct inode *inode = make_inode(sb, options, S_IFREG | 0400);

	if (!inode)
		return -ENOMEM;
	inode->i_op = &zebram_file_inode_operations;
	inode->i_fop = &zebram_manifest_operations;
	inode->i_size = strlen(cover->manifest);
	return add_name(sb, ZEBRAM_MANIFEST_FILE, inode);
}

static int fill_super(struct super_block *sb, struct fs_context *fc)
{
	struct zdomain *domain = sb->s_fs_info;
	int err;

	sb->s_magic = ZEBRAM_FS_MAGIC;
	sb->s_op = &super_operations;
	sb->s_iflags |= SB_I_NOEXEC | SB_I_NODEV;
	sb->s_maxbytes = MAX_LFS_FILESIZE;
	sb->s_blocksize = PAGE_SIZE;
	sb->s_blocksize_bits = PAGE_SHIFT;
	sb->s_time_gran = 1;

	err = add_root(sb, fc->fs_private);
	for (u32 i = 0; !err && i < domain->nr_regions; i++)
		if (domain->regions[i].info.file_bytes)
			err = add_file(sb, fc->fs_private, &domain->regions[i]);
	if (!err && zebram_cover_is_set(&domain->cover))
		err = add_manifest(sb, fc->fs_private, &domain->cover);
	return err;
}

static int zebram_get_tree(struct fs_context *fc)
{
	const struct mount_options *options = fc->fs_private;
	struct zdomain *domain;

	if (!options->domain[0])
		return invalfc(fc, "the option domain=NAME is missing");
	domain = zebram_domain_get(options->domain);
	if (IS_ERR(domain))
		return PTR_ERR(domain);
	/* The reference moves on to the superblock, or else free_context() drops it. */
	fc->s_fs_info = domain;
	return get_tree_nodev(fc, fill_super);
}

static int parse_param(struct fs_context *fc, struct fs_parameter *param)
{
	struct mount_options *options = fc->fs_private;
	struct fs_parse_result result;
	int option = fs_parse(fc, parameters, param, &result);
	bool valid;

	switch (option) {
	case OPT_DOMAIN:
		valid = strscpy(options->domain, param->string, sizeof(options->domain)) > 0;
		break;
	case OPT_UID:
		options->uid = make_kuid(current_user_ns(), result.uint_32);
		valid = uid_valid(options->uid);
		break;
	case OPT_GID:
		options->gid = make_kgid(current_user_ns(), result.uint_32);
		valid = gid_valid(options->gid);
		break;
	default:
		return option;
	}
	return valid ? 0 : invalfc(fc, "bad value for '%s'", param->key);
}

static void free_context(struct fs_context *fc)
{
	if (fc->s_fs_info)
		zebram_domain_put(fc->s_fs_info);
	kfree(fc->fs_private);
}

static const struct fs_context_operations context_operations = {
	.parse_param = parse_param,
	.get_tree = zebram_get_tree,
	.free = free_context,
};

static int init_fs_context(struct fs_context *fc)
{
	fc->fs_private = kzalloc(sizeof(struct mount_options), GFP_KERNEL);
	fc->ops = &context_operations;
	return fc->fs_private ? 0 : -ENOMEM;
}

static void kill_super(struct super_block *sb)
{
	struct zdomain *domain = sb->s_fs_info;

	kill_super_and_names(sb);
	if (domain)
		zebram_domain_put(domain);
}

/* Without FS_USERNS_MOUNT, mounting takes CAP_SYS_ADMIN over the whole host. */
struct file_system_type zebram_fs_type = {
	.owner = THIS_MODULE,
	.name = ZEBRAM_FS_NAME,
	.init_fs_context = init_fs_context,
	.parameters = parameters,
	.kill_sb = kill_super,
};
MODULE_ALIAS_FS(ZEBRAM_FS_NAME);
