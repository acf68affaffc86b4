/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A feature is one thing that hardening gives a VM: its XML, and the work on the host when
 * the VM starts and stops. Each is a file in features/ that ends with DEFINE_FEATURE.
 *
 * libvirt runs one VM's hooks one at a time, and VMs share no name, so features take no lock.
 */
#ifndef ZEBRAM_LIBVIRT_FEATURE_H
#define ZEBRAM_LIBVIRT_FEATURE_H

#include <sys/types.h>

#include "libvirt/vm.h"
#include "pool/domain.h"

/* Features are added and started by stage and then by name, and are stopped in reverse. */
enum feature_stage {
	STAGE_FOLDER = -1, /* the VM's folder in /run, which says that cleaning up is due */
	STAGE_HOST,	   /* the default, for whatever needs no file of the domain */
	STAGE_DOMAIN,
	STAGE_DEVICES, /* the domain's files are mounted */
	STAGE_GATE,
	STAGE_MANIFEST, /* lets QEMU run, so nothing may come after it */
};

/* Any function may be NULL. All but stop() are called only for a VM that wants the feature. */
struct feature {
	const char *name;
	enum feature_stage stage;
	bool (*wanted)(const struct vm *vm); /* NULL for every hardened VM */

	const char *ours;     /* an XPath for the elements that only this feature may add */
	const char *title;    /* what they are, for a message */
	const char *if_taken; /* what to say if the user's XML has one */
	/* Edits the XML through vm->journal. @old is the VM as it came in, perhaps hardened. */
	bool (*add)(struct vm *vm, const struct vm *old, GError **error);
	/* Makes edits that the guest cannot see. This is also done to XML that stays hardened. */
	void (*adjust)(struct vm *vm, GPtrArray *notes);
	/* Checks that it is all still there. This comes after hardening, and before each start. */
	bool (*verify)(const struct vm *vm, GError **error);
	/* What "zebram harden" tells the user. */
	const char *(*note)(const struct vm *vm);

	/* Asks for more of the pool. The request has the files for the guest's RAM already. */
	void (*request)(const struct vm *vm, struct domain_request *request);
	/* Before QEMU is run. */
	bool (*start)(const struct vm *vm, GError **error);
	/*
	 * When QEMU has its vCPU threads, and the guest has not run. Having this gives the VM
	 * the gate. It is called in a child of the hook; a failure is logged and ends the start.
	 */
	bool (*launched)(const struct vm *vm, pid_t qemu, GError **error);
	/* Once the guest runs. A failure ends the VM. */
	bool (*started)(const struct vm *vm, GError **error);
	/* Undoes start(), which may never have run or may have been killed. It can be repeated. */
	bool (*stop)(const struct vm_names *names, GError **error);
};

#define DEFINE_FEATURE(word, ...)                                                                  \
	static const struct feature word##_feature = { .name = #word, __VA_ARGS__ };               \
	static const struct feature *const word##_entry                                            \
		__attribute__((used, section("zebram_features"))) = &word##_feature

/* Each of these goes through the features in their order, and stops at the first failure. */
bool features_add(struct vm *vm, const struct vm *old, GError **error);
void features_adjust(struct vm *vm, GPtrArray *notes);
bool features_verify(const struct vm *vm, GError **error);
void features_note(const struct vm *vm, GPtrArray *notes);
void features_request(const struct vm *vm, struct domain_request *request);
bool features_start(const struct vm *vm, GError **error);
bool features_launched(const struct vm *vm, pid_t qemu, GError **error);
bool features_started(const struct vm *vm, GError **error);
bool features_need_gate(const struct vm *vm);

/* Goes on past a failure, but then keeps the VM's folder so that it is all tried again. */
bool features_stop(const struct vm_names *names, GError **error);

/* Refuses XML in which a feature's elements are not as its settings ask. */
bool feature_mismatch(const char *title, GError **error);

/* What features offer one another, by the file that has it. */

/* domain.c: plans and checks the VM's domain as a start would, but creates nothing. */
bool vm_rehearse_domain(const struct vm *vm, GError **error);

/* gate.c: as fork(), for a child that outlives the hook. It has no files, and logs to syslog. */
pid_t fork_from_hook(GError **error);

/* guard.c: the guard device or NULL, and the guard memory that the guest may use in it. */
xmlNode *guard_device(const struct vm *vm);
uint64_t guard_bytes(const struct vm *vm);
/* How much guard memory @settings ask for on this host, in percent of the VM's RAM. */
unsigned int guard_percent(const struct vm_settings *settings);
/* The size of the device's BAR, which includes padding. */
uint64_t guard_device_bytes(const struct vm *vm);
/* Why a VM that is being hardened had better get no guard device, or NULL. */
const char *guard_obstacle(const struct vm *vm);
/* Tells of whatever keeps the guest from using all of its guard memory. */
void guard_review(const struct vm *vm, GPtrArray *notes);
/* Whether hardening the VM again would leave the device as it is. */
bool guard_is_current(const struct vm *vm);

/* manifest.c: what the guest is told of its guard device. */
char *manifest_of(const struct vm *vm, GError **error);

/* With --swap host, the <shmem> that keeps the VM from being saved or migrated. */
#define IS_ANCHOR "starts-with(@name, 'zebram-anchor-')"

#endif
