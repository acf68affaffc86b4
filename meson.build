# SPDX-License-Identifier: GPL-2.0-or-later
project('zebram', 'c',
  version: '0.2.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DZEBRAM_VERSION="@0@"'.format(meson.project_version()),
  '-Werror=format-security',
  cc.get_supported_arguments(
    '-Wno-unused-parameter',
    '-Wno-missing-field-initializers',
    '-Wshadow',
    '-Werror=implicit-function-declaration',
    '-Werror=incompatible-pointer-types',
    '-Werror=missing-prototypes',
    '-Werror=return-type',
    '-Werror=vla'),
  language: 'c')

# The series of Linux that DKMS builds the modules for, and that 'zebram check' accepts.
oldest_linux = '6.1'
newest_linux = '7.3'

json_c = dependency('json-c')
threads = dependency('threads')

subdir('input')
subdir('remapper')
subdir('kvm-module')
subdir('integrity')
subdir('guest-swapdev')
subdir('host')
subdir('lab')
subdir('dist')
if get_option('tests')
  subdir('tests')
endif
