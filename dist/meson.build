# SPDX-License-Identifier: GPL-2.0-or-later
# What goes with the programs: manual pages, completion, monitoring, and DKMS's files.
completions = get_option('datadir') / 'bash-completion/completions'
foreach program : ['zebram', 'zebram-swap', 'zebram-lab']
  install_data('completion.bash', rename: program, install_dir: completions)
endforeach

# Each module, with the options that a kernel must have for it.
foreach module, options : {
  'zebram': '',
  'zebram-adxl': 'CONFIG_ACPI_ADXL',
  'zebram-node': '',
  'zebram-prefetch': '',
  'zebram-registers': 'CONFIG_AMD_NB',
  'zebram-swap': '',
}
  dkms_conf = configure_file(input: 'dkms.conf.in', output: module + '.dkms',
    configuration: {'NAME': module, 'VERSION': meson.project_version(), 'CONFIG': options,
      'OLDEST': oldest_linux, 'NEWEST': newest_linux})
  install_data(dkms_conf, rename: 'dkms.conf',
    install_dir: get_option('prefix') / 'src' / module + '-' + meson.project_version())
endforeach

install_data('alerts.yml', install_dir: get_option('datadir') / 'doc/zebram/examples')

install_data('proxmox-hook', 'proxmox-kvm', install_dir: get_option('prefix') / 'lib/zebram')
install_data('pause-suspect', 'throttle-suspect', install_dir: get_option('prefix') / 'lib/zebram')

units = get_option('prefix') / 'lib/systemd/system'
configure_file(input: 'zebram-swap-metrics.service.in', output: 'zebram-swap-metrics.service',
  configuration: {'SBINDIR': get_option('prefix') / get_option('sbindir')}, install_dir: units)
install_data('zebram-swap-metrics.timer', install_dir: units)

meson.add_install_script('manpages.py', meson.project_version(), get_option('mandir'),
  get_option('bindir'), get_option('sbindir'))

foreach unit : ['zebram-flips.service', 'zebram-metrics.service', 'zebram-node.service',
  'zebram-pool.service']
  configure_file(input: unit + '.in', output: unit,
    configuration: {'SBINDIR': get_option('prefix') / get_option('sbindir')},
    install_dir: get_option('prefix') / 'lib/systemd/system')
endforeach
install_data('zebram-metrics.timer', install_dir: get_option('prefix') / 'lib/systemd/system')
foreach daemon : ['libvirtd', 'virtqemud']
  install_data('libvirt-drop-in.conf', rename: 'zebram.conf',
    install_dir: get_option('prefix') / 'lib/systemd/system' / daemon + '.service.d')
endforeach
