# SPDX-License-Identifier: GPL-2.0-or-later
adxl_dir = get_option('prefix') / 'src' / 'zebram-adxl-' + meson.project_version()

install_data('Kbuild', 'main.c', install_dir: adxl_dir)
