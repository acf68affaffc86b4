# SPDX-License-Identifier: GPL-2.0-or-later
subdir('profiles')
profile_table = custom_target(input: ['embed-profiles.py', profile_files], output: 'profiles.c',
  command: [find_program('python3'), '@INPUT@'], capture: true)

remapper_include = include_directories('..')
libremapper = static_library('remapper', profile_table,
  'dimms.c', 'error.c', 'functions.c', 'layout.c', 'map.c', 'stated.c', 'table.c', 'view.c',
  'controller/amd.c', 'controller/controller.c', 'controller/dump.c', 'controller/json.c',
  'controller/skylake.c', 'controller/tabulate.c', 'controller/umc.c',
  'formats/blacksmith.c', 'formats/masks.c', 'formats/msys.c', 'formats/profile.c',
  'formats/reader.c', 'formats/registers.c', 'formats/terms.c', 'formats/writer.c',
  'formats/amdre.c', 'formats/dramdig.c', 'formats/msys-2016.c',
  'checker/checker.c', 'checker/describe.c', 'checker/findings.c', 'checker/owners.c',
  'checker/sweep.c',
  'planner/account.c', 'planner/fences.c', 'planner/neighbours.c', 'planner/pattern.c',
  'planner/plan.c', 'planner/region.c', 'planner/rowset.c', 'planner/space.c', 'planner/stripes.c',
  include_directories: remapper_include, dependencies: [input_size, json_c], pic: true)
remapper = declare_dependency(link_with: libremapper, include_directories: remapper_include)
