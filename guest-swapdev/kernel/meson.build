# SPDX-License-Identifier: GPL-2.0-or-later

# The module is installed as source, all in one folder, for DKMS to build.
swap_module_dir = get_option('prefix') / 'src' / 'zebram-swap-' + meson.project_version()
swap_module_sources = integrity_sources + store_sources + files(
  '../../integrity/kernel/allocator.c', '../../integrity/kernel/backend.c',
  '../../integrity/kernel/rs-decoder.c', 'disk.c', 'driver.c', 'flips.c', 'scrub.c', 'sysfs.c')
install_data(swap_module_sources, integrity_headers, store_headers,
  '../../integrity/kernel/platform.h', 'compat.h', 'driver.h', 'interface.h',
  install_dir: swap_module_dir)

swap_module_objects = []
foreach source : swap_module_sources
  swap_module_objects += import('fs').stem(source) + '.o'
endforeach
foreach name : ['Kbuild', 'dkms.conf']
  configure_file(input: name + '.in', output: name, install_dir: swap_module_dir,
    configuration: {'objects': ' '.join(swap_module_objects), 'version': meson.project_version()})
endforeach

swap_config_dir = get_option('prefix') / get_option('sysconfdir') / 'zebram'
swap_manifest = declare_dependency(
  sources: files('command/keyfile.c', 'command/manifest.c', 'command/util.c'),
  include_directories: include_directories('command'))
swap_mtrr = declare_dependency(
  sources: files('command/mtrr.c', 'command/util.c'),
  include_directories: include_directories('command'))

executable('zebram-swap',
  files('command/device.c', 'command/main.c', 'command/mtrr.c', 'command/settings.c',
    'command/status.c', 'command/swap.c'),
  c_args: '-DCONFIG_FILE="@0@"'.format(swap_config_dir / 'swap.conf'),
  implicit_include_directories: false, dependencies: [json_c, swap_manifest],
  install: true, install_dir: get_option('sbindir'))

install_data('swap.conf', install_dir: swap_config_dir)
configure_file(input: 'zebram-swap.service.in', output: 'zebram-swap.service',
  configuration: {'sbindir': get_option('prefix') / get_option('sbindir')},
  install_dir: get_option('prefix') / 'lib/systemd/system')
