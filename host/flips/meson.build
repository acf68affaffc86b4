# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('announce.c', 'course.c', 'departed.c', 'ecc.c', 'flip.c', 'handover.c',
  'judge.c', 'record.c', 'response.c', 'rows.c', 'service.c', 'survey.c', 'swap.c', 'tripwires.c',
  'watch.c')
