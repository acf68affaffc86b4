/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A guest reaches more than its RAM: QEMU's other RAM blocks, and the page tables
 * that KVM builds for it. The process that maps a domain's auxiliary region has
 * undertaken to keep those blocks there, and is called the domain's holder. Only
 * the holder can map guest RAM, and KVM takes the holder's tables from the domain.
 */
#ifndef ZEBRAM_COVER_H
#define ZEBRAM_COVER_H

#include <linux/fs.h>

#include "tables.h"

struct zdomain;

struct zcover {
	/* Written under the lock in cover.c. KVM's hooks find the entry under RCU. */
	struct hlist_node link;
	struct mm_struct *holder; /* with a reference that keeps the address from being reused */
	struct pid *holder_pid;

	/* Set once, under zebram_lock. Others read them only after zebram_cover_is_set(). */
	struct ztables *tables;
	char *manifest;
	u32 flags;
};

extern const struct file_operations zebram_manifest_operations;

/* Both need zebram_lock. */
int zebram_cover_set(struct zdomain *domain, struct zdomain *store,
		     const struct zebram_cover *request);
void zebram_cover_describe(struct zdomain *domain, struct zebram_cover *answer);

bool zebram_cover_is_set(const struct zcover *cover);

/* Makes the calling process the holder, unless another still is, or it holds another domain. */
int zebram_cover_hold(struct zcover *cover);

/* Returns 0 if the calling process may have what is only for the holder. */
int zebram_cover_admit(const struct zdomain *domain);

/* The holder's main thread with a reference, or NULL. */
struct task_struct *zebram_cover_holder(struct zcover *cover);

/* The tables of the domain that the calling process holds, or NULL. Needs rcu_read_lock(). */
struct ztables *zebram_cover_tables(void);

/* Forgets the holder. When this returns, KVM's hooks no longer use the tables. */
void zebram_cover_end(struct zcover *cover);

void zebram_cover_free(struct zcover *cover);

#endif
