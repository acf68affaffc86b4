/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A VM's XML, and our element in its <metadata>. libvirt says "domain" where we say "vm". */
#ifndef ZEBRAM_LIBVIRT_VM_H
#define ZEBRAM_LIBVIRT_VM_H

#include <stdint.h>

#include "libvirt/settings.h"

#define VM_METADATA_VERSION "1"
#define VM_METADATA_PATH "metadata/zebram:vm"
#define VM_FOLDERS "/run/zebram/vm"
#define VM_HARDEN_AGAIN "pass the XML through 'zebram harden' again and define it"

/*
 * What a running VM has on the host is named after its key, a hash of its name. So no
 * name reaches a path, two VMs never share anything, and cleaning up needs no XML.
 */
struct vm_names {
	char key[25];
	char anchor[40];   /* with --swap host: a <shmem>, and the domain's file behind it */
	char domain[32];   /* the ZebRAM domain and the guard device: "zebram-KEY" */
	char folder[64];   /* exists for as long as there may be anything to clean up */
	char process[128]; /* a link to QEMU's folder in /proc, once it has started */
	char files[128];   /* a link to where the domain's files are mounted */
	char manifest[128];
	char gate[128], pass[128];
};

typedef struct vm {
	xmlDoc *doc;
	xmlNode *root;
	char *name;
	struct vm_names names;
	xmlNode *metadata; /* ours; NULL unless the VM is hardened */
	struct vm_settings settings;
	bool adopted;	  /* it has no metadata, and its settings are the host's */
	xmlNode *journal; /* only while it is being hardened */
} vm_t;

struct vm_names vm_names_of(const char *name);
struct vm_names vm_names_of_key(const char *key);

struct vm *vm_parse(const char *text, GError **error);
void vm_free(struct vm *vm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vm_t, vm_free)

/* The names that the XML was hardened with. They differ from vm->names after a rename or a clone. */
struct vm_names vm_names_in_xml(const struct vm *vm);

/* Whether the VM gets a domain, as it does under every policy but none. */
bool vm_has_rows(const struct vm *vm);

/* Adds our metadata, with vm->settings and an empty journal. */
void vm_add_metadata(struct vm *vm);

/* Takes back all that hardening did, if anything. */
bool vm_undo(struct vm *vm, GError **error);

#endif
