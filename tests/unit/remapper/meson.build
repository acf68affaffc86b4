# SPDX-License-Identifier: GPL-2.0-or-later
foreach part : ['map', 'forms', 'isolation', 'plan']
  unit_tests += {'remapper-' + part: {'sources': files(part + '.c'), 'dependencies': remapper}}
endforeach

fuzz_targets += {'map': {'sources': files('../../fuzz/map.c'), 'dependencies': remapper}}
fuzz_targets += {'map-facts': {'sources': files('../../fuzz/map-facts.c'), 'dependencies': host}}
fuzz_targets += {'registers': {'sources': files('../../fuzz/registers.c'), 'dependencies': remapper}}

dump_seeds = declare_dependency(
  compile_args: '-DSEEDS="@0@"'.format(meson.project_source_root() / 'tests/fuzz/seeds/registers'))
unit_tests += {'remapper-registers': {
  'sources': files('registers.c'), 'dependencies': [remapper, dump_seeds]}}

# tests/cli/test_map_registers.py runs this on each dump.
executable('decoded-plans', 'decoded-plans.c', dependencies: remapper)
