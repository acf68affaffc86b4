// SPDX-License-Identifier: GPL-2.0-or-later
/* The sum, and resctrl's files as an Intel server has them. The lab has only AMD's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "core/file.h"
#include "core/tasks.h"
#include "throttle/l3.h"
#include "throttle/resctrl.h"

/* Written after the kernel's manual, not recorded. */
static const char *const intel_tree[][2] = {
	{ "info/MB/delay_linear", "1\n" },
	{ "info/last_cmd_status", "ok\n" },
	{ "schemata", "    L3:0=7ff;2=7ff\n  SMBA:0=  7;2=  7\n    MB:0=100;2= 90\n" },
	{ "theirs/schemata", "    MB:0= 50;2= 50\n" },
	{ "theirs/tasks", "12\n345\n" },
};

static char *root;

static void put(const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(root, name, NULL);
	g_autofree char *folder = g_path_get_dirname(path);

	assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
	assert_true(g_file_set_contents(path, text, -1, NULL));
}

static int make_tree(void **state)
{
	root = g_dir_make_tmp("zebram-resctrl-XXXXXX", NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(intel_tree); i++)
		put(intel_tree[i][0], intel_tree[i][1]);
	return 0;
}

static int remove_tree(void **state)
{
	char *command[] = { "rm", "-r", root, NULL };

	g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
	g_free(root);
	return 0;
}

static double delivered(const struct threat *threat, unsigned int steps, unsigned int l3s)
{
	return 1.75 * steps * l3s * 128 * 1024 * 1024 / 64 * threat->refresh_ms / 1000;
}

static void the_limit_is_the_highest_that_denies_the_attack(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned int sufficient = 0, rounds = 100000;

	for (unsigned int i = 0; i < rounds; i++) {
		struct threat threat = {
			g_rand_int_range(random, 1, THREAT_MAX_THRESHOLD) >> i % 20 | 1,
			g_rand_int_range(random, 1, i % 2 ? 30 : THREAT_MAX_AGGRESSORS + 1),
			g_rand_int_range(random, 1, THREAT_MAX_REFRESH_MS + 1),
		};
		unsigned int l3s = g_rand_int_range(random, 1, 33);
		struct limit_plan plan = limit_plan(LIMIT_AMD, &threat, l3s);
		double needed = (double)threat.threshold * threat.aggressors;

		assert_in_range(plan.limit, 1, 2047);
		assert_int_equal(plan.sufficient, delivered(&threat, plan.limit, l3s) < needed);
		assert_true(plan.limit == 2047 ||
			    delivered(&threat, plan.limit + 1, l3s) >= needed);
		assert_false(limit_plan(LIMIT_INTEL, &threat, l3s).sufficient);
		sufficient += plan.sufficient;
	}
	assert_in_range(sufficient, rounds / 10, rounds - rounds / 10);
}

static void reaching_the_threshold_is_not_sufficient(void **state)
{
	struct threat threat = { 3670016, 1, 1000 };

	assert_false(limit_plan(LIMIT_AMD, &threat, 1).sufficient);
	threat.threshold++;
	assert_true(limit_plan(LIMIT_AMD, &threat, 1).sufficient);
}

static void an_intel_tree_is_read(void **state)
{
	g_autoptr(Resctrl) resctrl = resctrl_open(root, LOCK_SH, NULL);
	g_autoptr(GHashTable) tasks = resctrl_tasks(resctrl, "theirs");
	g_autoptr(GPtrArray) groups = resctrl_groups(resctrl);
	g_autoptr(GArray) limits = resctrl_limits(resctrl, "");
	g_autofree char *l3s = l3_format(&resctrl->l3s);

	assert_int_equal(resctrl->vendor, LIMIT_INTEL);
	assert_string_equal(l3s, "0,2");
	assert_int_equal(limits->len, 2);
	assert_int_equal(g_array_index(limits, struct resctrl_limit, 1).value, 90);
	assert_int_equal(groups->len, 1);
	assert_true(g_hash_table_size(tasks) == 2 && tasks_have(tasks, 345));
}

static void a_tree_without_bandwidth_limits_is_refused(void **state)
{
	g_autoptr(GError) error = NULL;

	put("schemata", "L3:0=7ff;2=7ff\n");
	assert_null(resctrl_open(root, LOCK_SH, &error));
	assert_non_null(strstr(error->message, "cannot limit memory bandwidth"));
}

static void cdp_is_refused_on_amd(void **state)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Resctrl) without = NULL;

	put("info/MB/delay_linear", "0\n");
	put("schemata", "    L3:0=ffff\n    MB:0=2048\n");
	without = resctrl_open(root, LOCK_SH, NULL);
	assert_non_null(without);

	put("schemata", "L3CODE:0=ffff\nL3DATA:0=ffff\n    MB:0=2048\n");
	assert_null(resctrl_open(root, LOCK_SH, &error));
	assert_non_null(strstr(error->message, "mount it without cdp"));
}

static void a_limit_must_read_back(void **state)
{
	g_autofree char *path = g_build_filename(root, "theirs/schemata", NULL);
	g_autoptr(Resctrl) resctrl = resctrl_open(root, LOCK_EX, NULL);
	g_autoptr(GArray) limits = resctrl_limits(resctrl, "");
	g_autoptr(GError) error = NULL;
	g_autofree char *written = NULL;

	assert_true(resctrl_set_limits(resctrl, "theirs", limits, NULL));
	assert_true(g_file_get_contents(path, &written, NULL, NULL));
	assert_string_equal(written, "MB:0=100;2=90\n");

	assert_int_equal(unlink(path) || symlink("/dev/null", path), 0);
	assert_false(resctrl_set_limits(resctrl, "theirs", limits, &error));
	assert_non_null(strstr(error->message, "does not read back"));
}

static void a_zombie_has_ended(void **state)
{
	pid_t child = fork();
	siginfo_t info;

	if (!child)
		_exit(0);
	assert_int_equal(waitid(P_PID, child, &info, WEXITED | WNOWAIT), 0);
	assert_int_equal(task_birth(child), 0);
	assert_int_not_equal(task_birth(getpid()), 0);
	assert_int_equal(waitpid(child, NULL, 0), child);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_limit_is_the_highest_that_denies_the_attack),
		cmocka_unit_test(reaching_the_threshold_is_not_sufficient),
		cmocka_unit_test_setup_teardown(an_intel_tree_is_read, make_tree, remove_tree),
		cmocka_unit_test_setup_teardown(a_tree_without_bandwidth_limits_is_refused,
						make_tree, remove_tree),
		cmocka_unit_test_setup_teardown(cdp_is_refused_on_amd, make_tree, remove_tree),
		cmocka_unit_test_setup_teardown(a_limit_must_read_back, make_tree, remove_tree),
		cmocka_unit_test(a_zombie_has_ended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
