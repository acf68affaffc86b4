// SPDX-License-Identifier: GPL-2.0-or-later
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "cover.h"
#include "domain.h"
#include "pool.h"

/* Changing this taints the kernel. It exists so that tests can show what the cover prevents. */
static bool require_cover = true;
module_param_unsafe(require_cover, bool, 0644);
MODULE_PARM_DESC(require_cover, "Map guest RAM only for a QEMU that is covered (default: Y)");

/* Covers by their holder. The lock is taken in mmap(), so it nests inside mmap_lock. */
static DEFINE_HASHTABLE(held, 8);
static DEFINE_MUTEX(held_lock);

bool zebram_cover_is_set(const struct zcover *cover)
{
	/* Pairs with the store in zebram_cover_set(). */
	return smp_load_acquire(&cover->tables);
}

int zebram_cover_set(struct zdomain *domain, struct zdomain *store,
		     const struct zebram_cover *request)
{
	struct zcover *cover = &domain->cover;
	struct ztables *tables;
	char *manifest;

	lockdep_assert_held(&zebram_lock);
	if (cover->tables || domain->store.region)
		return -EEXIST;
	manifest = kstrdup(request->manifest, GFP_KERNEL);
	if (!manifest)
		return -ENOMEM;
	tables = zebram_tables_grant(store, domain, request->quota_pages);
	if (IS_ERR(tables)) {
		kfree(manifest);
		return PTR_ERR(tables);
	}
	cover->manifest = manifest;
	cover->flags = request->flags;
	/* Pairs with the load in zebram_cover_is_set(). */
	smp_store_release(&cover->tables, tables);
	return 0;
}

static bool holder_lives(const struct zcover *cover)
{
	lockdep_assert_held(&held_lock);
	return cover->holder && atomic_read(&cover->holder->mm_users);
}

void zebram_cover_describe(struct zdomain *domain, struct zebram_cover *answer)
{
	const struct zcover *cover = &domain->cover;

	lockdep_assert_held(&zebram_lock);
	if (!cover->tables)
		return;
	answer->flags = cover->flags;
	answer->store = cover->tables->store->id;
	answer->quota_pages = cover->tables->quota;
	answer->table_pages = zebram_tables_in_use(cover->tables);
	strscpy(answer->manifest, cover->manifest, sizeof(answer->manifest));

	mutex_lock(&held_lock);
	if (holder_lives(cover))
		answer->holder = pid_vnr(cover->holder_pid);
	mutex_unlock(&held_lock);
}

struct task_struct *zebram_cover_holder(struct zcover *cover)
{
	struct task_struct *task = NULL;

	mutex_lock(&held_lock);
	if (holder_lives(cover))
		task = get_pid_task(cover->holder_pid, PIDTYPE_PID);
	mutex_unlock(&held_lock);
	return task;
}

static struct zcover *find_held(const struct mm_struct *mm)
{
	struct zcover *cover;

	hash_for_each_possible_rcu(held, cover, link, (unsigned long)mm,
				   lockdep_is_held(&held_lock))
		if (cover->holder == mm)
			return cover;
	return NULL;
}

struct ztables *zebram_cover_tables(void)
{
	struct zcover *cover = find_held(current->mm);

	if (!cover)
		return NULL;
	return cover->tables;
}

static void forget_holder(struct zcover *cover)
{
	lockdep_assert_held(&held_lock);
	if (!cover->holder)
		return;
	hash_del_rcu(&cover->link);
	/*
	 * Wait for RCU readers before this entry can be hashed under another holder. A reader
	 * that still stood on it would follow it into the new chain, and miss the entry that it
	 * was looking for.
	 */
	synchronize_rcu_expedited();
	mmdrop(cover->holder);
	put_pid(cover->holder_pid);
	WRITE_ONCE(cover->holder, NULL);
}

static int become_holder(struct zcover *cover)
{
	if (cover->holder == current->mm)
		return 0;
	if (holder_lives(cover) || find_held(current->mm))
		return -EBUSY;
	forget_holder(cover);
	mmgrab(current->mm);
	WRITE_ONCE(cover->holder, current->mm);
	cover->holder_pid = get_pid(task_tgid(current));
	hash_add_rcu(held, &cover->link, (unsigned long)current->mm);
	return 0;
}

int zebram_cover_hold(struct zcover *cover)
{
	int err;

	if (!zebram_cover_is_set(cover))
		return -ENODATA;
	mutex_lock(&held_lock);
	err = become_holder(cover);
	mutex_unlock(&held_lock);
	return err;
}

int zebram_cover_admit(const struct zdomain *domain)
{
	if (current->mm && READ_ONCE(domain->cover.holder) == current->mm)
		return 0;
	if (!READ_ONCE(require_cover))
		return 0;
	pr_notice_ratelimited("%s[%d] may not use domain %s: it needs LD_PRELOAD=%s\n",
			      current->comm, task_tgid_nr(current), domain->name,
			      ZEBRAM_COVER_LIBRARY);
	/* QEMU prints this as "Can not access a needed shared library". */
	return -ELIBACC;
}

void zebram_cover_end(struct zcover *cover)
{
	mutex_lock(&held_lock);
	forget_holder(cover);
	mutex_unlock(&held_lock);
}

void zebram_cover_free(struct zcover *cover)
{
	zebram_tables_free(cover->tables);
	kfree(cover->manifest);
}

/*
 * QEMU exits if it cannot load a fw_cfg file, and loads them before the guest runs.
 * So this also stops a QEMU that has taken its RAM from somewhere else altogether.
 * Opening is left free, because libvirt opens the file to change its owner.
 */
static ssize_t manifest_read(struct file *file, char __user *buffer, size_t size, loff_t *offset)
{
	const struct zdomain *domain = file_inode(file)->i_sb->s_fs_info;
	const char *text = domain->cover.manifest;
	int err = zebram_cover_admit(domain);

	if (err)
		return err;
	return simple_read_from_buffer(buffer, size, offset, text, strlen(text));
}

const struct file_operations zebram_manifest_operations = {
	.owner = THIS_MODULE,
	.read = manifest_read,
	.llseek = generic_file_llseek,
};
