# SPDX-License-Identifier: GPL-2.0-or-later

swap_config_dir = get_option('prefix') / get_option('sysconfdir') / 'zebram'
swap_manifest = declare_dependency(sources: files('manifest.c', 'util.c'),
  include_directories: '.', dependencies: input)
swap_mtrr = declare_dependency(sources: files('mtrr.c', 'util.c'),
  include_directories: '.', dependencies: input)

executable('zebram-swap', 'config.c', 'device.c', 'main.c', 'mtrr.c', 'status.c', 'swap.c',
  c_args: '-DCONFIG_FILE="@0@"'.format(swap_config_dir / 'swap.conf'),
  dependencies: [integrity_dep, json_c, swap_manifest],
  install: true, install_dir: get_option('sbindir'))

install_data('swap.conf', install_dir: swap_config_dir)
configure_file(input: 'zebram-swap.service.in', output: 'zebram-swap.service',
  configuration: {'sbindir': get_option('prefix') / get_option('sbindir')},
  install_dir: get_option('prefix') / 'lib/systemd/system')
