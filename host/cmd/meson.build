# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('audit.c', 'capacity.c', 'check.c', 'command.c', 'domain.c', 'flips.c',
  'harden.c', 'hook.c', 'map-report.c', 'map-verify.c', 'map.c', 'metrics.c', 'node.c', 'nova.c',
  'picture.c', 'plan.c', 'pool.c', 'report.c', 'run.c', 'status.c', 'throttle.c')
