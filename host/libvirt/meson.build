# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files(
  'affinity.c', 'blocks.c', 'cmd_harden.c', 'cmd_hook.c', 'fits.c', 'harden.c', 'idset.c', 'journal.c',
  'memory.c', 'order.c', 'orphans.c', 'pci.c', 'ramdir.c', 'rules.c', 'settings.c', 'vm.c', 'xml.c',
  'parts/gate.c', 'parts/guard.c', 'parts/isolate.c', 'parts/manifest.c', 'parts/split.c',
  'parts/strict.c', 'parts/swapd.c', 'parts/throttle.c',
  'steps/domain.c', 'steps/folder.c', 'steps/gate.c', 'steps/guard.c', 'steps/isolate.c',
  'steps/manifest.c', 'steps/prefetch.c', 'steps/ram.c', 'steps/cover.c', 'steps/swapd.c',
  'steps/throttle.c')
host_sources += files('reverts.c')
host_deps += swapd_interface

configure_file(input: 'hook.in', output: 'zebram',
  configuration: {'SBINDIR': get_option('prefix') / get_option('sbindir')},
  install_dir: get_option('sysconfdir') / 'libvirt/hooks/qemu.d', install_mode: 'rwxr-xr-x')
install_data('reload-module', install_dir: get_option('prefix') / 'lib/zebram')
