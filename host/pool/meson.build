# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('cmd_domain.c', 'cmd_pool.c', 'config.c', 'create.c', 'tables.c', 'device.c', 'domain.c',
  'extents.c', 'label.c', 'manifest.c', 'place.c', 'reserve.c', 'settings.c', 'snapshot.c', 'spread.c',
  'standalone.c')

configure_file(input: 'zebram-pool.service.in', output: 'zebram-pool.service',
  configuration: {'SBINDIR': get_option('prefix') / get_option('sbindir')},
  install_dir: get_option('prefix') / 'lib/systemd/system')
