# SPDX-License-Identifier: GPL-2.0-or-later
host_sources += files('class.c', 'l3.c', 'ledger.c', 'plan.c', 'resctrl.c', 'survey.c', 'threat.c',
  'throttle.c')
