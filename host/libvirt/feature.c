// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "libvirt/feature.h"

/* The linker gathers the entries of DEFINE_FEATURE between these two. */
extern const struct feature *const __start_zebram_features[];
extern const struct feature *const __stop_zebram_features[];

static int by_turn(const void *a, const void *b)
{
	const struct feature *const *first = a, *const *second = b;

	if ((*first)->stage != (*second)->stage)
		return (*first)->stage - (*second)->stage;
	return strcmp((*first)->name, (*second)->name);
}

static const GPtrArray *in_order(void)
{
	static GPtrArray *sorted;

	if (sorted)
		return sorted;
	sorted = g_ptr_array_new();
	for (const struct feature *const *entry = __start_zebram_features;
	     entry != __stop_zebram_features; entry++)
		g_ptr_array_add(sorted, (void *)*entry);
	g_ptr_array_sort(sorted, by_turn);
	return sorted;
}

/* The feature that has turn number @i, or NULL after the last. */
static const struct feature *feature_at(unsigned int i)
{
	return i < in_order()->len ? in_order()->pdata[i] : NULL;
}

#define for_each_feature(f) for (unsigned int turn = 0; ((f) = feature_at(turn)); turn++)

static bool wants(const struct vm *vm, const struct feature *feature)
{
	return !feature->wanted || feature->wanted(vm);
}

static const xmlNode *find_ours(const struct vm *vm, const struct feature *feature)
{
	return feature->ours ? xml_find(vm->root, feature->ours) : NULL;
}

bool features_add(struct vm *vm, const struct vm *old, GError **error)
{
	const struct feature *f;

	for_each_feature(f) {
		const xmlNode *taken = find_ours(vm, f);

		if (taken)
			return refuse(error, "line %ld: %s", xmlGetLineNo(taken), f->if_taken);
		if (f->add && wants(vm, f) && !f->add(vm, old, error))
			return false;
	}
	return true;
}

void features_adjust(struct vm *vm, GPtrArray *notes)
{
	const struct feature *f;

	for_each_feature(f)
		if (f->adjust && wants(vm, f))
			f->adjust(vm, notes);
}

bool feature_mismatch(const char *title, GError **error)
{
	return refuse(error, "its %s does not match its ZebRAM metadata; " VM_HARDEN_AGAIN, title);
}

bool features_verify(const struct vm *vm, GError **error)
{
	const struct feature *f;

	for_each_feature(f) {
		if (!wants(vm, f) && find_ours(vm, f))
			return feature_mismatch(f->title, error);
		if (f->verify && wants(vm, f) && !f->verify(vm, error))
			return false;
	}
	return true;
}

void features_note(const struct vm *vm, GPtrArray *notes)
{
	const struct feature *f;

	for_each_feature(f)
		if (f->note && wants(vm, f))
			g_ptr_array_add(notes, g_strdup(f->note(vm)));
}

void features_request(const struct vm *vm, struct domain_request *request)
{
	const struct feature *f;

	for_each_feature(f)
		if (f->request && wants(vm, f))
			f->request(vm, request);
}

bool features_start(const struct vm *vm, GError **error)
{
	const struct feature *f;

	for_each_feature(f)
		if (f->start && wants(vm, f) && !f->start(vm, error))
			return false;
	return true;
}

bool features_launched(const struct vm *vm, pid_t qemu, GError **error)
{
	const struct feature *f;

	for_each_feature(f)
		if (f->launched && wants(vm, f) && !f->launched(vm, qemu, error))
			return false;
	return true;
}

bool features_started(const struct vm *vm, GError **error)
{
	const struct feature *f;

	for_each_feature(f)
		if (f->started && wants(vm, f) && !f->started(vm, error))
			return false;
	return true;
}

bool features_need_gate(const struct vm *vm)
{
	const struct feature *f;

	for_each_feature(f)
		if (f->launched && wants(vm, f))
			return true;
	return false;
}

bool features_stop(const struct vm_names *names, GError **error)
{
	bool clean = true;

	for (unsigned int turn = in_order()->len; turn--;) {
		const struct feature *f = feature_at(turn);

		if (f->stage == STAGE_FOLDER && !clean)
			break;
		/* Only the first failure is reported. */
		if (f->stop && !f->stop(names, clean ? error : NULL))
			clean = false;
	}
	return clean;
}
