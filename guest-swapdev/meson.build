# SPDX-License-Identifier: GPL-2.0-or-later

# The portable half, which the kernel module compiles too.
store_sources = files(
  'store/backing.c',
  'store/cache.c',
  'store/damage.c',
  'store/guard.c',
  'store/index.c',
  'store/setup.c',
  'store/space.c',
  'store/store.c',
)
store_headers = files(
  'store/guard.h',
  'store/index.h',
  'store/layout.h',
  'store/space.h',
  'store/store.h',
  'store/store-private.h',
)

store_dep = declare_dependency(
  link_with: static_library('store', store_sources, dependencies: integrity_dep),
  include_directories: include_directories('store'),
  dependencies: integrity_dep)

subdir('bench')
subdir('command')
subdir('kernel')
subdir('swapd')
