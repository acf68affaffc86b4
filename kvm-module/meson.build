# SPDX-License-Identifier: GPL-2.0-or-later
zebram_uapi = declare_dependency(include_directories: include_directories('.'))

# Kbuild compiles the module from here, under DKMS or in the lab.
module_dir = get_option('prefix') / 'src' / 'zebram-' + meson.project_version()

install_data(
  'Kbuild', 'probe.sh', 'compat.h', 'compat-contig.h', 'compat-folio.h', 'compat-kvm.h',
  'control.c', 'control.h', 'cover.c', 'cover.h', 'domain.c', 'domain.h', 'failure.c', 'failure.h',
  'file.c', 'file.h', 'hooks.c', 'hooks.h', 'huge.c', 'huge.h', 'main.c', 'parallel.c',
  'parallel.h', 'pool.c', 'pool.h', 'region.c', 'region.h', 'replace.c', 'replace.h', 'super.c',
  'super.h', 'tables.c', 'tables.h', 'tripwire.c', 'tripwire.h', 'entry.h', 'words.h',
  install_dir: module_dir)
install_data('uapi/zebram.h', install_dir: module_dir / 'uapi')

subdir('node')
subdir('adxl')
subdir('registers')
subdir('prefetch')
