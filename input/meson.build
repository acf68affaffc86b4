# SPDX-License-Identifier: GPL-2.0-or-later

# Sizes need only the C library and make no system calls, so that remapper/ can read them too.
input_size = declare_dependency(
  link_with: static_library('size', 'size.c', include_directories: '..', pic: true),
  include_directories: '..')

input_deps = [dependency('glib-2.0'), dependency('icu-i18n'), input_size]
input = declare_dependency(
  link_with: static_library('input', 'file.c', 'keyfile.c', dependencies: input_deps),
  dependencies: input_deps)
