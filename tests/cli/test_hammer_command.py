# SPDX-License-Identifier: GPL-2.0-or-later
"""The parts of zebram-lab hammer that need no machine."""

from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import pytest

from zebram_lab.dram import DramOptions
from zebram_lab.hammer import picture
from zebram_lab.hammer.chips import read_flip_table
from zebram_lab.hammer.matrix import Run
from zebram_lab.hammer.owners import OWNERS
from zebram_lab.hammer.reach import Region
from zebram_lab.hammer.subject import PROTECTIONS, Damage
from zebram_lab.hammer.trials import TRIALS
from zebram_lab.host import DEFAULT_MAP
from zebram_lab.patterns import PATTERNS


def run_of(policy, pattern, hit=None, activations=1, **fields):
    trial, protection = TRIALS[pattern], PROTECTIONS[policy]
    dram = trial.dram(DramOptions())
    promise = trial.promise(protection, dram, DEFAULT_MAP)
    flips = {owner: int(owner == hit) for owner in OWNERS}
    return replace(
        Run(protection, pattern, dram, promise, activations, 0, flips, Damage()), **fields
    )


@pytest.mark.parametrize(
    ("policy", "pattern", "hit", "verdict"),
    [
        ("none", "double-sided", "host", "exposed"),
        ("fenced", "double-sided", "safe", "exposed"),
        ("fenced", "kernel-edges", "other_vm", "broken"),
        ("zebra", "double-sided", "guard", "contained"),
        ("zebra", "double-sided", "safe", "broken"),
        ("zebra", "half-double", "safe", "exposed"),
        ("zebra2", "half-double", "safe", "broken"),
        ("zebra", "kernel-guard", "safe", "exposed"),
        ("zebra", "kernel-guard", "host", "broken"),
        ("zebra", "kernel-mapped", "safe", "exposed"),
        ("fenced", "kernel-mapped", "host", "broken"),
        ("fenced", "table-walk", "table", "broken"),
        ("zebra", "table-walk", "fence", "contained"),
        ("uncovered", "kernel-mapped", "host", "exposed"),
        ("uncovered", "table-walk", "table", "exposed"),
        ("zebra", "wrong-map", "host", "exposed"),
        ("zebra", "swap-reads", None, "no flips"),
        ("zebra", "swap-no-cache", "safe", "broken"),
        ("zebra", "swap-no-limit", "safe", "exposed"),
    ],
)
def test_verdicts(policy, pattern, hit, verdict):
    run = run_of(policy, pattern, hit)
    assert (run.verdict, run.passed) == (verdict, verdict != "broken")


def test_silence_and_wrong_data_never_pass():
    idle = run_of("zebra", "9-sided", activations=0)
    assert (idle.verdict, idle.passed) == ("inconclusive", False)
    assert not run_of("zebra", "9-sided", "guard", damage=Damage(wrong=1)).passed
    assert not run_of("fenced", "9-sided", victim_wrong=1).passed


@pytest.mark.parametrize(
    ("pattern", "positions"),
    [
        ("single-sided", [2, 78]),
        ("one-location", [2]),
        ("double-sided", [2, 6]),
        ("zebra-aware", [2, 4]),
        ("19-sided", range(2, 40, 2)),
        ("half-double", [2, 6]),
    ],
)
def test_patterns_on_every_second_row(pattern, positions):
    assert list(PATTERNS[pattern].aim(range(0, 80, 2), 1)) == list(positions)


def test_tables_are_promised_only_what_two_guard_rows_can_keep():
    promise = partial(TRIALS["table-walk"].promise, PROTECTIONS["fenced"], host_map=DEFAULT_MAP)
    assert promise(DramOptions(weights=(1, 1))) == {"host", "other_vm", "table"}
    assert promise(DramOptions(weights=(1, 1, 1))) == {"host", "other_vm"}


@pytest.mark.parametrize(("pages", "step"), [(1, 1), (4096, 1), (32512, 7), (2**19, 127)])
def test_small_regions_are_probed_whole_and_large_ones_in_odd_steps(pages, step):
    assert Region("", 0, pages * 4096).stride == step * 4096


def test_the_picture_puts_flips_under_their_rows():
    rows = ["host"] * 100 + ["safe", "guard"] * 50
    run = run_of("zebra", "9-sided", "guard", row_owners=rows, flipped_rows=[101, 101])
    letters, marks = picture.as_text([run]).splitlines()[1:]
    assert letters[marks.index("^") - 2 :].startswith("HSgS")
    assert ElementTree.fromstring(picture.as_svg([run])).tag.endswith("svg")


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_flip_table(tmp_path, encoding):
    (tmp_path / "table").write_text("# a DIMM\r\n 9+\t32767- \r\n\r\n0+", encoding)
    assert read_flip_table(tmp_path / "table") == [[(9, True), (32767, False)], [(0, True)]]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--map nowhere", "no such profile"),
        ("--view askew", "allows only plain, mirror-ddr3"),
        ("--threshold 0", "is not from 1"),
        ("--weights 1,nan", "give up to 8 numbers"),
        ("--pattern zigzag", "invalid choice"),
        ("--policy none --pattern swap-reads", "none of these applies"),
        ("--policy uncovered --pattern 9-sided", "none of these applies"),
        ("--firmware coreboot", "invalid choice"),
        ("--program /nowhere", "not a file"),
        ("--picture /nowhere/flips.svg", "No such file"),
        ("--flip-table /dev/zero", "larger than"),
        ("--flip-table /dev/null", "has no flips"),
        ("--flip-table /etc/passwd", "is not a flip"),
    ],
)
def test_bad_input_is_refused_before_anything_boots(program, options, complaint):
    assert complaint in program("zebram-lab", "hammer", *options.split(), status=2).stderr
