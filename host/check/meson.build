# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('check.c')
