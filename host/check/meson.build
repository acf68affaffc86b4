# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('binding.c', 'boot.c', 'libvirt.c', 'memory.c', 'throttle.c')
