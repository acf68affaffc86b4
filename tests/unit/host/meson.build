# SPDX-License-Identifier: GPL-2.0-or-later
unit_tests += {'live-xml': {'sources': files('test_live_xml.c'), 'dependencies': host}}
fuzz_targets += {'xml': {'sources': files('../../fuzz/xml.c'), 'dependencies': host}}
unit_tests += {'place': {'sources': files('test_place.c'), 'dependencies': host}}
unit_tests += {'throttle': {'sources': files('throttle.c'), 'dependencies': host}}

released = declare_dependency(
  compile_args: '-DRELEASED="@0@"'.format(meson.project_source_root() / 'tests/cli/released'))
unit_tests += {'released': {'sources': files('released.c'), 'dependencies': [host, released]}}
unit_tests += {'process': {'sources': files('process.c'), 'dependencies': host}}
unit_tests += {'fit': {'sources': files('fit.c'), 'dependencies': host}}
unit_tests += {'scan': {'sources': files('scan.c'), 'dependencies': host}}
unit_tests += {'verify': {'sources': files('verify.c'), 'dependencies': host}}

fleet = declare_dependency(sources: files('fleet.c'), include_directories: '.', dependencies: host)
unit_tests += {'capacity': {'sources': files('capacity.c'), 'dependencies': fleet}}
unit_tests += {'flips': {'sources': files('flips.c'), 'dependencies': fleet}}
fuzz_targets += {'flips': {'sources': files('../../fuzz/flips.c'), 'dependencies': host}}
