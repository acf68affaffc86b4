# SPDX-License-Identifier: GPL-2.0-or-later
zebram_node_uapi = declare_dependency(include_directories: include_directories('.'))

node_module_dir = get_option('prefix') / 'src' / 'zebram-node-' + meson.project_version()

install_data('Kbuild', 'frames.c', 'frames.h', 'main.c', 'compat.h', '../compat-contig.h',
  '../probe.sh', install_dir: node_module_dir)
install_data('uapi/zebram-node.h', install_dir: node_module_dir / 'uapi')
