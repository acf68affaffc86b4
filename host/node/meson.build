# SPDX-License-Identifier: GPL-2.0-or-later
# Not under libdir: the path goes into a VM's XML, and must hold on any host that runs the VM.
preload_dir = get_option('prefix') / 'lib/zebram'

host_sources += files('node.c', 'program.c', 'stripe.c')
host_deps += [zebram_node_uapi, declare_dependency(
  compile_args: '-DNODE_PRELOAD="@0@"'.format(preload_dir / 'libzebram-node.so'))]

# A VM's own LD_PRELOAD replaces libvirt's, so this library covers QEMU too.
shared_module('zebram-node', 'preload.c', dependencies: cover, gnu_symbol_visibility: 'hidden',
  install: true, install_dir: preload_dir)
