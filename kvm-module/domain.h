/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A domain owns frames of the pool. It is living until it is destroyed, then
 * dying until nothing references its frames, then gone from the list.
 */
#ifndef ZEBRAM_DOMAIN_H
#define ZEBRAM_DOMAIN_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>

#include "cover.h"
#include "region.h"
#include "replace.h"

struct zdomain {
	/* Keeps this structure but not the frames: one for the list, each mount and grant. */
	struct kref kref;
	/* Keeps the frames: one while living, one for each open file and each grant. */
	refcount_t users;
	struct list_head link; /* under zebram_lock */
	bool dying;	       /* written under zebram_lock */
	struct work_struct zeroer;
	struct completion zeroed; /* no file opens before this */
	struct delayed_work reaper;
	bool reaping;			     /* the reaper is at work, and waits for no pin */
	unsigned long idle_span, idle_pages; /* how far the reaper has found no reference */

	u64 id;
	char name[ZEBRAM_NAME_SIZE];
	char label[ZEBRAM_LABEL_SIZE];
	struct zcover cover;
	struct zstore store;
	const struct zregion *spare; /* for padding and replacements; may be NULL */
	struct zreplacements replacements;
	struct zspan *spans;
	u32 nr_spans;
	u32 nr_regions;
	struct zregion regions[];
};

int zebram_domain_init(void);
void zebram_domain_exit(void);

/* The caller fills in the name, the label, each region's info and each span's frames. */
struct zdomain *zebram_domain_alloc(u32 nr_regions, u32 nr_spans);
void zebram_domain_put(struct zdomain *domain);

/* Gives the domain its frames, lists it and begins to zero it. The caller keeps its reference. */
int zebram_domain_create(struct zdomain *domain);
int zebram_domain_destroy(const char *name);

/* Makes a living domain a dying one, and does not wait for it. Needs zebram_lock. */
void zebram_domain_condemn(struct zdomain *domain);

/* The living domain called @name with a reference, or an error pointer. */
struct zdomain *zebram_domain_get(const char *name);

/* The first listed domain whose id is at least @id, or NULL. Needs zebram_lock. */
struct zdomain *zebram_domain_next(u64 id);

/* The lowest span that has any frame from @first to @last, or NULL. Needs zebram_lock. */
const struct zspan *zebram_domain_first_span(unsigned long first, unsigned long last);

/* Keep the frames for an open file or a grant. A dying domain takes no new users. */
bool zebram_domain_use(struct zdomain *domain);
void zebram_domain_unuse(struct zdomain *domain);

#endif
