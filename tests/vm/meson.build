# SPDX-License-Identifier: GPL-2.0-or-later
# Programs that the tests copy into a lab machine.
executable('module-abi', 'module-abi.c', dependencies: zebram_uapi)
executable('module-user', 'module-user.c')
# Optimised whatever the build, for its tail calls.
shared_module('leave-out', 'leave-out.c', override_options: ['optimization=2', 'b_sanitize=none'])
executable('run-pages', 'run-pages.c')
executable('node-abi', 'node-abi.c', dependencies: zebram_node_uapi)
executable('prefetch-probe', 'prefetch-probe.c', dependencies: prefetch_dep)

fuzz_targets += {'settings': {'sources': files('../fuzz/settings.c'), 'dependencies': host}}
