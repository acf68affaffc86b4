/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The code is written for the newest kernel that docs/support.md names. The compat headers supply
 * what older ones lack. probe.sh explains the lines that begin with "Probe".
 */
#ifndef ZEBRAM_COMPAT_H
#define ZEBRAM_COMPAT_H

#include <linux/fs.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "zebram needs Linux 6.1 or later"
#endif

/* Probe HAVE_SETATTR_WITH_USER_NS in linux/fs.h for simple_setattr\(struct user_namespace */
#ifdef HAVE_SETATTR_WITH_USER_NS
#define mnt_idmap user_namespace
#endif

/* Probe HAVE_VM_FLAGS_SET in linux/mm.h for \<vm_flags_set\( */
#ifndef HAVE_VM_FLAGS_SET
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

/* Probe HAVE_INODE_SET_CTIME in linux/fs.h for \<inode_set_ctime_current\( */
#ifndef HAVE_INODE_SET_CTIME
#define inode_set_ctime_current(inode) ((inode)->i_ctime = current_time(inode))
#endif

/* Probe HAVE_INODE_INIT_TS in linux/fs.h for \<simple_inode_init_ts\( */
#ifndef HAVE_INODE_INIT_TS
#define simple_inode_init_ts(inode)                                                                \
	((inode)->i_atime = (inode)->i_mtime = inode_set_ctime_current(inode))
#endif

/* Probe HAVE_GENERIC_DELETE_INODE in linux/fs.h for \<generic_delete_inode\( */
#ifdef HAVE_GENERIC_DELETE_INODE
#define inode_just_drop generic_delete_inode
#endif

/*
 * In older kernels, a name lasts because its file system keeps a reference to it, and only
 * kill_litter_super() drops those references.
 */
/* Probe HAVE_PERSISTENT_DENTRIES in linux/dcache.h for \<d_make_persistent\( */
#ifdef HAVE_PERSISTENT_DENTRIES
#define kill_super_and_names kill_anon_super
#else
#define kill_super_and_names kill_litter_super
#define d_make_persistent(dentry, inode) d_add(dget(dentry), inode)
#endif

#endif
