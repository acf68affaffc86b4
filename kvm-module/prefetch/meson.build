# SPDX-License-Identifier: GPL-2.0-or-later
prefetch_dir = get_option('prefix') / 'src' / 'zebram-prefetch-' + meson.project_version()

install_data('Kbuild', 'core.c', 'core.h', 'interface.h', 'main.c', 'model.c', 'model.h',
  'proc.c', 'proc.h', 'task.c', 'task.h', 'compat.h', '../compat-msr.h', '../probe.sh',
  install_dir: prefetch_dir)
