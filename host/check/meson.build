# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('boot.c', 'check.c')

linux_range = configuration_data()
linux_range.set_quoted('OLDEST_LINUX', oldest_linux)
linux_range.set_quoted('NEWEST_LINUX', newest_linux)
configure_file(output: 'linux-range.h', configuration: linux_range)
