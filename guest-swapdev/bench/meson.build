# SPDX-License-Identifier: GPL-2.0-or-later
flip_table_dep = declare_dependency(
  sources: files('flip-table.c'),
  include_directories: include_directories('.'),
  dependencies: [input, integrity_dep])

executable('zebram-bench',
  files('capture.c', 'flips.c', 'main.c', 'rig.c', 'store.c', 'timing.c'),
  dependencies: [flip_table_dep, json_c, store_dep],
  install: true)
