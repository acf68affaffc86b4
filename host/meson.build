# SPDX-License-Identifier: GPL-2.0-or-later
host_deps = [dependency('glib-2.0'), dependency('libxml-2.0'), json_c, remapper, zebram_uapi]
host_sources = files('core/command.c', 'core/error.c', 'core/file.c', 'core/json.c', 'core/size.c')
host_sources += files('core/lock.c')

subdir('map')
subdir('pool')
subdir('cover')
subdir('node')
subdir('throttle')
subdir('prefetch')
subdir('run')
subdir('libvirt')
subdir('audit')
subdir('check')
subdir('metrics')

# Linked whole, because nothing refers to a command but its entry in the table.
libhost = static_library('host', host_sources, dependencies: host_deps)
host = declare_dependency(link_whole: libhost, dependencies: host_deps,
  include_directories: include_directories('.'))

executable('zebram', 'main.c', dependencies: host,
  install: true, install_dir: get_option('sbindir'))
