# SPDX-License-Identifier: GPL-2.0-or-later

# The module is installed as source, all in one folder, for DKMS to build.
swap_module_dir = get_option('prefix') / 'src' / 'zebram-swap-' + meson.project_version()
swap_module_sources = integrity_sources + store_sources + files(
  '../../integrity/kernel/allocator.c', '../../integrity/kernel/backend.c',
  '../../integrity/kernel/rs-decoder.c', 'disk.c', 'driver.c', 'flips.c', 'scrub.c', 'sysfs.c')
install_data(swap_module_sources, integrity_headers, store_headers,
  '../../integrity/kernel/platform.h', 'compat.h', 'driver.h', 'interface.h',
  install_dir: swap_module_dir)
install_data('../../kvm-module/probe.sh', install_dir: swap_module_dir)

swap_module_objects = []
foreach source : swap_module_sources
  swap_module_objects += import('fs').stem(source) + '.o'
endforeach
configure_file(input: 'Kbuild.in', output: 'Kbuild', install_dir: swap_module_dir,
  configuration: {'objects': ' '.join(swap_module_objects), 'version': meson.project_version()})
