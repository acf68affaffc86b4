# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('capacity.c', 'config.c', 'create.c', 'device.c', 'domain.c', 'growth.c',
  'label.c', 'place.c', 'probe.c', 'reserve.c', 'shrink.c', 'snapshot.c', 'standalone.c',
  'start.c', 'swapd.c', 'tables.c', 'unhardened.c', 'users.c')
