# SPDX-License-Identifier: GPL-2.0-or-later

# The portable half, which the kernel module compiles too.
integrity_sources = files('profile.c', 'record.c', 'rs.c', 'rs-avx2.c', 'rs-gfni.c', 'rs-ssse3.c',
  'rs-words.c', 'secded.c')
integrity_headers = files('allocator.h', 'backend.h', 'parity.h', 'profile.h', 'record.h', 'rs.h',
  'rs-avx2.h', 'rs-encode.h')

integrity_include = include_directories('.', 'user')
integrity_libraries = [
  cc.find_library('fec', has_headers: 'fec.h', static: true),
  cc.find_library('IPSec_MB', has_headers: 'intel-ipsec-mb.h'),
  dependency('libcrypto'),
  dependency('liblz4'),
  dependency('libzstd'),
  threads,
]

integrity_dep = declare_dependency(
  link_with: static_library('integrity',
    integrity_sources, 'user/backend.c', 'user/gcm.c', 'user/machine.c', 'user/platform.c',
    'user/rs-decoder.c',
    include_directories: integrity_include,
    dependencies: integrity_libraries),
  include_directories: integrity_include,
  dependencies: integrity_libraries)
