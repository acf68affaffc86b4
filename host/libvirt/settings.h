/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a VM asks for. Each setting is an option of harden and an attribute of our metadata. */
#ifndef ZEBRAM_LIBVIRT_SETTINGS_H
#define ZEBRAM_LIBVIRT_SETTINGS_H

#include "libvirt/xml.h"
#include "throttle/throttle.h"

enum vm_policy {
	VM_POLICY_ZEBRA,
	VM_POLICY_FENCED,
	VM_POLICY_NONE, /* RAM stays in ordinary rows, so no map, module or pool is needed */
};

enum vm_swap {
	VM_SWAP_NONE,
	VM_SWAP_GUEST,
	VM_SWAP_HOST,
};

enum vm_swap_size {
	VM_SWAP_SIZE_RAM,
	VM_SWAP_SIZE_PORTABLE,
	VM_SWAP_SIZE_ALL,
};

/* A setting that does not apply under the policy is 0. */
struct vm_settings {
#define FLAG(field, ...) unsigned int field;
#define NUMBER FLAG
#define WORD FLAG
#define TENANT(field, ...) char field[TENANT_NAME_SIZE]; /* empty for a tenant of its own */
#include "libvirt/settings.def"
#undef FLAG
#undef NUMBER
#undef WORD
#undef TENANT
};

/* The settings that a command line gives. */
typedef struct choices choices_t;

struct choices *choices_new(void);
void choices_free(struct choices *choices);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(choices_t, choices_free)

/* Appends to an array of GOptionEntry the options that fill @choices. */
void choices_add_options(struct choices *choices, GArray *options);
bool choices_any(const struct choices *choices);
bool choices_have(const struct choices *choices, const char *option);

/*
 * Takes each setting from @choices, else from the metadata element @stored, else its
 * default. Either may be NULL.
 */
bool vm_settings_resolve(struct vm_settings *settings, const struct choices *choices,
			 const xmlNode *stored, GError **error);

/* Writes the settings that apply as attributes of @element. */
void vm_settings_store(const struct vm_settings *settings, xmlNode *element);

bool vm_settings_know(const char *attribute);

#endif
