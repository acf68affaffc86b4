# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('facts.c', 'fingerprint.c', 'load.c', 'platforms.c', 'smbios.c')
