# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('detect.c', 'facts.c', 'firmware.c', 'load.c', 'smbios.c')
