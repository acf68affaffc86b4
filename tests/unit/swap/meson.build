# SPDX-License-Identifier: GPL-2.0-or-later
foreach name : ['cache', 'corruption', 'damage', 'line-limit', 'model', 'record', 'rs', 'scrub',
    'store']
  unit_tests += {'swap-' + name: {
    'sources': files(name + '.c', 'fake-machine.c', 'harness.c'),
    'dependencies': store_dep,
  }}
endforeach

fuzz_targets += {'record': {
  'sources': files('../../fuzz/record.c'),
  'dependencies': integrity_dep,
}}
fuzz_targets += {'flip-table': {
  'sources': files('../../fuzz/flip-table.c'),
  'dependencies': flip_table_dep,
}}
fuzz_targets += {'manifest': {
  'sources': files('../../fuzz/manifest.c'),
  'dependencies': swap_manifest,
}}

unit_tests += {'swap-mtrr': {'sources': files('mtrr.c'), 'dependencies': swap_mtrr}}
fuzz_targets += {'mtrr': {'sources': files('../../fuzz/mtrr.c'), 'dependencies': swap_mtrr}}

unit_tests += {'swap-nbd': {
  'sources': files('nbd.c', 'fake-machine.c', 'harness.c'),
  'dependencies': swapd_protocol,
}}
fuzz_targets += {'nbd': {
  'sources': files('../../fuzz/nbd.c'),
  'dependencies': swapd_protocol,
}}
