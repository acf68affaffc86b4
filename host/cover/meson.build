# SPDX-License-Identifier: GPL-2.0-or-later
cover = declare_dependency(sources: files('blocks.c', 'cover.c', 'preload.c'),
  include_directories: include_directories('..'), dependencies: [zebram_uapi, threads])

# When AppArmor or SELinux asks for a clean environment, the loader still preloads a library
# that is in a system directory and has the set-user-ID bit. The bit gives no privilege.
shared_module('zebram-cover', dependencies: cover, gnu_symbol_visibility: 'hidden',
  install: true, install_mode: 'rwSr--r--')
