// SPDX-License-Identifier: GPL-2.0-or-later
/* Maps against made-up hosts. Each refusal is paired with a host or a map that passes. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "core/size.h"
#include "map/fit.h"
#include "map/load.h"

#define CPU(vendor, family, model)                                                                 \
	"vendor_id: " vendor "\ncpu family: " #family "\nmodel: " #model "\n"
#define HASWELL CPU("GenuineIntel", 6, 60)
#define EPYC CPU("AuthenticAMD", 25, 1)
#define PROFILE "haswell-2ch-2dimm-2rank"
#define TRUE_MAP PROFILE ",hole=3G,top=16G"
#define STATED "stated,row-span=2M,board=flat"

struct host {
	const char *cpuinfo;
	unsigned int gib, ddr, ranks; /* of its one DIMM */
	bool virtual_rows;
};

/* @words are part of the refusal, or NULL if the map is to pass. */
static void expect(struct host host, const char *spec, const char *words)
{
	g_autofree char *iomem = g_strdup_printf("00100000-bfffffff : System RAM\n"
						 "c0000000-feafffff : PCI Bus 0000:00\n"
						 "100000000-%" PRIx64 " : System RAM\n",
						 (host.gib + 1) * GIB - 1);
	g_autoptr(Facts) facts = facts_new(host.cpuinfo, iomem);
	struct dimm dimm = { .bytes = host.gib * GIB, .ddr = host.ddr, .ranks = host.ranks };
	g_autofree struct map *map = map_load_for_host(spec, NULL);
	g_autoptr(GError) error = NULL;

	assert_non_null(map);
	g_array_append_val(facts->dimms, dimm);
	assert_int_equal(fit_check(facts, map, host.virtual_rows, &error), !words);
	if (words && !strstr(error->message, words))
		fail_msg("%s", error->message);
}

static void the_map_must_have_this_hosts_layout(void **state)
{
	const struct host host = { HASWELL, 16, 3, 2, false };

	expect(host, TRUE_MAP, NULL);
	expect(host, PROFILE ",hole=3G,top=8G", "does not describe this host's RAM at 0x240000000");
	expect(host, PROFILE ",hole=2G,top=16G", "does not describe this host's RAM at 0x80000000");
	expect(host, PROFILE ",hole=3G,top=32G", "DIMMs hold 16 GiB");
	expect(host, "stated,row-span=2M,hole=3584M,top=32G", "PCI hole starts at 0xc0000000");
}

static void another_vendors_map_is_refused(void **state)
{
	const struct host amd = { EPYC, 16, 4, 2, false }, intel = { HASWELL, 16, 3, 2, false };

	expect(amd, "zen3-1dimm-2rank-32g,offset=1G", NULL);
	expect(intel, "zen3-1dimm-2rank-32g,offset=1G", "for AMD boards");
	expect(amd, TRUE_MAP, "for Intel boards");
	expect(amd, PROFILE ",board=flat", "for Intel boards");
	expect((struct host){ EPYC, 16, 0, 0, false }, PROFILE ",board=flat", NULL);
}

static void a_vm_needs_virtual_rows(void **state)
{
	struct host host = { HASWELL "flags: fpu hypervisor\n", 16, 3, 2, false };

	expect(host, TRUE_MAP, "--virtual-rows");
	host.virtual_rows = true;
	expect(host, TRUE_MAP, NULL);
	expect(host, PROFILE ",hole=3G,top=8G", "does not describe");
}

static void a_statement_is_refused_where_it_is_false(void **state)
{
	expect((struct host){ EPYC, 32, 4, 2, false }, STATED, NULL);
	expect((struct host){ CPU("GenuineIntel", 6, 85), 32, 4, 2, false }, STATED, "do not rise");
	expect((struct host){ CPU("GenuineIntel", 6, 79), 32, 4, 2, false }, STATED, "do not rise");
	expect((struct host){ EPYC, 64, 4, 2, false }, STATED, "262,144");
	expect((struct host){ EPYC, 32, 4, 0, false }, STATED, "262,144");
	expect((struct host){ EPYC, 64, 4, 2, false }, STATED ",views=mirror-ddr4", NULL);
	expect((struct host){ EPYC, 64, 5, 2, false }, STATED, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_map_must_have_this_hosts_layout),
		cmocka_unit_test(another_vendors_map_is_refused),
		cmocka_unit_test(a_vm_needs_virtual_rows),
		cmocka_unit_test(a_statement_is_refused_where_it_is_false),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
