# SPDX-License-Identifier: GPL-2.0-or-later
libmodel = static_library('model',
  'cells.c', 'clock.c', 'commands.c', 'dram.c', 'place.c', 'ram.c', 'session.c', 'trr.c', 'x86.c',
  'limit.c', 'registers.c', 'walk.c',
  dependencies: remapper, pic: true, gnu_symbol_visibility: 'hidden')
dram_model = declare_dependency(link_with: libmodel, dependencies: remapper,
  include_directories: include_directories('..'))

shared_module('dram-model', 'plugin.c', name_prefix: '', gnu_symbol_visibility: 'hidden',
  dependencies: [dram_model, threads, dependency('dl')], link_args: '-Wl,--exclude-libs,ALL',
  install: true, install_dir: get_option('libexecdir') / 'zebram-lab')
