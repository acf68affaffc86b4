# SPDX-License-Identifier: GPL-2.0-or-later
host_deps = [dependency('libxml-2.0'), input, json_c, remapper, zebram_uapi]
host_sources = []

# A folder includes only those on earlier lines. scripts/lint reads the order from here.
foreach folders : [
  ['cover'],
  ['core'],
  ['map', 'throttle', 'prefetch'],
  ['pool'],
  ['flips', 'node'],
  ['libvirt'],
  ['audit', 'check', 'run'],
  ['cmd'],
]
  foreach folder : folders
    subdir(folder)
  endforeach
endforeach

# Linked whole, because nothing refers to a command or a feature but its entry in a table.
libhost = static_library('host', host_sources, dependencies: host_deps)
host = declare_dependency(link_whole: libhost, dependencies: host_deps,
  include_directories: include_directories('.'))

executable('zebram', 'cmd/main.c', dependencies: host,
  install: true, install_dir: get_option('sbindir'))
