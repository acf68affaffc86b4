# SPDX-License-Identifier: GPL-2.0-or-later
registers_dir = get_option('prefix') / 'src' / 'zebram-registers-' + meson.project_version()

install_data('Kbuild', 'compat.h', 'main.c', '../compat-msr.h', '../probe.sh',
  install_dir: registers_dir)
install_data('uapi/zebram-registers.h', install_dir: registers_dir / 'uapi')
