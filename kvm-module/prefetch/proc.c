// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/kstrtox.h>
#include <linux/proc_fs.h>

#include "interface.h"
#include "proc.h"
#include "task.h"

static struct proc_dir_entry *folder;

static ssize_t flag_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	const char *text = prefetch_task_query() ? "1\n" : "0\n";

	return simple_read_from_buffer(buffer, size, position, text, strlen(text));
}

static ssize_t flag_write(struct file *file, const char __user *buffer, size_t size,
			  loff_t *position)
{
	bool set;
	int err;

	/*
	 * Only whoever opened the file may write to it. Otherwise a program that is given this
	 * file as its output could be made to clear its own flag.
	 */
	if (file->f_cred != current_cred())
		return -EPERM;
	err = kstrtobool_from_user(buffer, size, &set);
	if (err)
		return err;
	if (set)
		err = prefetch_task_set();
	else
		prefetch_task_clear();
	if (err)
		return err;
	return size;
}

static ssize_t process_write(struct file *file, const char __user *buffer, size_t size,
			     loff_t *position)
{
	pid_t id;
	int err;

	if (file->f_cred != current_cred())
		return -EPERM;
	err = kstrtoint_from_user(buffer, size, 10, &id);
	if (err)
		return err;
	err = prefetch_task_set_process(id);
	if (err)
		return err;
	return size;
}

static const struct proc_ops flag_ops = {
	.proc_read = flag_read,
	.proc_write = flag_write,
	.proc_lseek = default_llseek,
};

static const struct proc_ops process_ops = {
	.proc_write = process_write,
	.proc_lseek = default_llseek,
};

int prefetch_proc_init(void)
{
	folder = proc_mkdir(PREFETCH_PROC_DIR, NULL);
	/* The file that anyone can use comes last, because a failed load cannot take a flag back. */
	if (folder && proc_create_single(PREFETCH_THREADS, 0400, folder, prefetch_task_list) &&
	    proc_create(PREFETCH_PROCESS, 0200, folder, &process_ops) &&
	    proc_create(PREFETCH_FLAG, 0666, folder, &flag_ops))
		return 0;
	proc_remove(folder);
	return -ENOMEM;
}

void prefetch_proc_exit(void)
{
	proc_remove(folder);
}
