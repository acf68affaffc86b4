# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('detect.c', 'facts.c', 'firmware.c', 'fit.c', 'load.c', 'scan.c',
  'registers.c', 'smbios.c', 'verify.c', 'way.c')
