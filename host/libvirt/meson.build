# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('adopt.c', 'defined.c', 'redefine.c',
  'affinity.c', 'feature.c', 'guest.c', 'harden.c', 'hook.c', 'journal.c', 'memory.c',
  'paths.c', 'pci.c', 'qemu.c', 'reverts.c', 'rules.c', 'settings.c', 'vm.c', 'xml.c')
host_sources += files('features/cover.c', 'features/domain.c', 'features/folder.c',
  'features/gate.c', 'features/guard.c', 'features/isolate.c', 'features/manifest.c',
  'features/prefetch.c', 'features/split.c', 'features/strict.c', 'features/swapd.c',
  'features/pinning.c', 'features/selinux.c', 'features/throttle.c')
host_deps += swapd_interface

configure_file(input: 'hook.in', output: 'zebram',
  configuration: {'SBINDIR': get_option('prefix') / get_option('sbindir')},
  install_dir: get_option('sysconfdir') / 'libvirt/hooks/qemu.d', install_mode: 'rwxr-xr-x')
install_data('reload-module', install_dir: get_option('prefix') / 'lib/zebram')
