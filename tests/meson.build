# SPDX-License-Identifier: GPL-2.0-or-later
cmocka = dependency('cmocka')

# Each folder adds name: {'sources': ..., 'dependencies': ...} entries to these.
unit_tests = {}
fuzz_targets = {}

subdir('unit/remapper')
subdir('unit/swap')
subdir('unit/host')
subdir('unit/lab')
subdir('vm')

foreach name, parts : unit_tests
  program = executable('test-' + name, parts['sources'],
    dependencies: [cmocka, parts['dependencies']])
  test(name, find_program('unit/run-tap'), args: program, protocol: 'tap', timeout: 900)
endforeach

executable('bench-pool', 'bench/pool.c', dependencies: fleet)
executable('bench-frames', 'bench/frames.c', dependencies: zebram_uapi)
executable('bench-fences', 'bench/fences.c', dependencies: fleet)

if get_option('fuzz')
  foreach name, parts : fuzz_targets
    executable('fuzz-' + name, parts['sources'], dependencies: parts['dependencies'],
      link_args: '-fsanitize=fuzzer')
  endforeach
endif
