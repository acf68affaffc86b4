// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Labels and the throttle ledger outlive an upgrade, because the VMs that they describe keep
 * running. No command reads them from a file of the user's choice, so this calls the parsers.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pool/label.h"
#include "throttle/l3.h"
#include "throttle/ledger.h"

#define VM "web 1/ä=#%"
#define VM_ID "zebram-4305a961ce82fb1802001c04"
#define MAP "4e37c278dfe1f4d6"

static char *released(const char *name)
{
	g_autofree char *path = g_build_filename(RELEASED, name, NULL);
	char *text = NULL;

	assert_true(g_file_get_contents(path, &text, NULL, NULL));
	return text;
}

static struct label read_label(const char *name)
{
	g_autofree char *text = released(name);
	struct label label;

	assert_true(label_parse(name, text, &label, NULL));
	assert_string_equal(label.map, MAP);
	assert_int_equal(label.fence_rows, 4);
	return label;
}

static void the_label_of_a_vm_opens(void **state)
{
	struct label label = read_label("0.1/zebra.label");

	assert_int_equal(label.policy, LAYOUT_ZEBRA);
	assert_int_equal(label.guard_rows, 2);
	assert_string_equal(label.vm, VM);
	label_clear(&label);
}

static void the_label_of_a_domain_without_a_vm_opens(void **state)
{
	struct label label = read_label("0.1/fenced.label");

	assert_int_equal(label.policy, LAYOUT_FENCED);
	assert_int_equal(label.guard_rows, 0);
	assert_null(label.vm);
	label_clear(&label);
}

static void assert_tenant(const struct tenant *tenant, const char *group, const char *l3s)
{
	g_autofree char *found = NULL;

	assert_non_null(tenant);
	assert_string_equal(tenant->group, group);
	found = l3_format(&tenant->placed);
	assert_string_equal(found, l3s);
}

static void the_ledger_opens(void **state)
{
	g_autoptr(Ledger) ledger = ledger_read(RELEASED "/0.1/throttle.ledger", NULL);
	struct tenant *acme, *batch;
	struct member *vm;

	assert_non_null(ledger);
	assert_int_equal(ledger->tenants->len, 2);
	vm = ledger_find_vm(ledger, VM_ID, &acme);
	assert_non_null(vm);
	assert_string_equal(vm->vm, VM);
	assert_int_equal(vm->pid, 4242);
	assert_int_equal(vm->birth, 8123456789);

	assert_tenant(acme, "zebram-1", "0,1,2");
	assert_int_equal(acme->members->len, 2);
	assert_true(tenant_requires(acme) && !acme->off);
	batch = ledger_find(ledger, "batch");
	assert_tenant(batch, "zebram-2", "3");
	assert_true(!tenant_requires(batch) && batch->off);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_label_of_a_vm_opens),
		cmocka_unit_test(the_label_of_a_domain_without_a_vm_opens),
		cmocka_unit_test(the_ledger_opens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
