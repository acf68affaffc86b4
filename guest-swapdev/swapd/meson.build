# SPDX-License-Identifier: GPL-2.0-or-later

swapd_interface = declare_dependency(include_directories: include_directories('..'))

# The protocol makes no system calls, so that tests and the fuzzer can drive it.
swapd_protocol = declare_dependency(
  sources: files('disk.c', 'handshake.c', 'request.c', 'session.c'),
  include_directories: include_directories('.'),
  dependencies: store_dep)

executable('zebram-swapd',
  files('listener.c', 'main.c', 'mapping.c', 'report.c', 'ring.c', 'scrub.c', 'server.c',
    'status.c', 'trusted.c'),
  dependencies: [swapd_protocol, dependency('liburing', version: '>= 2.3')],
  install: true, install_dir: get_option('sbindir'))

configure_file(input: 'zebram-swapd@.service.in', output: 'zebram-swapd@.service',
  configuration: {'SBINDIR': get_option('prefix') / get_option('sbindir')},
  install_dir: get_option('prefix') / 'lib/systemd/system')
install_data('apparmor', rename: 'zebram',
  install_dir: get_option('sysconfdir') / 'apparmor.d/abstractions/libvirt-qemu.d')
