# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('error.c', 'file.c', 'idset.c', 'json.c', 'process.c', 'size.c', 'tasks.c')
