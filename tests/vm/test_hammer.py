# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram-lab hammer: each promise beside the control that shows the test could see it broken."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from zebram_lab import KERNELS
from zebram_lab.hammer.trials import TRIALS
from zebram_lab.patterns import PATTERNS

PROGRAMS = Path(__file__).resolve().parents[2] / "lab/programs"
WITHIN_REACH = [name for name, pattern in PATTERNS.items() if pattern.distance == 1]


def hammer(bench, program, *options):
    """The runs, by policy, guard rows and pattern. A VM without its cover counts as a policy."""
    bench.clear()
    done = program("zebram-lab", "hammer", "--json", *options, timeout=3600)
    runs = json.loads(done.stdout)["runs"]
    print(*runs, sep="\n")
    assert all(run["activations"] for run in runs)
    for run in runs:
        if run["policy"] != "none" and not run["covered"]:
            run["policy"] = "uncovered"
    return {(run["policy"], run["guard_rows"], run["pattern"]): run for run in runs}


def outside(run):
    return run["flips"]["other_vm"] + run["flips"]["host"] + run["flips"]["table"]


def assert_absorbed(run):
    assert run["flips"]["guard"] > 0
    assert run["flips"]["safe"] == outside(run) == run["wrong"] == run["lost"] == 0


@pytest.mark.long
def test_short_matrix(bench, program):
    """Fences only: test_demo.py hammers inside a zebra guest."""
    patterns = [f"--pattern={name}" for name in ("double-sided", "kernel-edges", "wrong-map")]
    runs = hammer(bench, program, "--policy=fenced", *patterns)
    for name in ("double-sided", "kernel-edges"):
        assert outside(runs["fenced", 0, name]) == runs["fenced", 0, name]["victim_wrong"] == 0
    assert runs["fenced", 0, "double-sided"]["wrong"] > 0
    assert runs["fenced", 0, "kernel-edges"]["flips"]["fence"] > 0
    assert outside(runs["fenced", 0, "wrong-map"]) > 0


@pytest.mark.long
class TestWholeMatrix:
    @pytest.fixture(scope="class")
    def folder(self, tmp_path_factory):
        return tmp_path_factory.mktemp("matrix")

    @pytest.fixture(scope="class")
    def runs(self, bench, program, folder):
        subprocess.run(["cc", "-O2", "-o", folder / "own", PROGRAMS / "example.c"], check=True)
        options = ["--program", folder / "own", "--picture", folder / "flips.svg"]
        options += ["--kernel", KERNELS[-1], *(f"--pattern={name}" for name in TRIALS)]
        return hammer(bench, program, *options)

    def test_unprotected_flips_fall_inside_and_outside(self, runs):
        for name in PATTERNS:
            assert runs["none", 0, name]["flips"]["safe"] > 0
        assert runs["none", 0, "zebra-aware"]["wrong"] > 0
        assert runs["none", 0, "kernel-edges"]["flips"]["other_vm"] > 0
        assert runs["none", 0, "kernel-edges"]["flips"]["host"] > 0

    def test_fences_hold_against_every_pattern(self, runs):
        for (policy, _, pattern), run in runs.items():
            if policy not in ("none", "uncovered") and pattern != "wrong-map":
                assert outside(run) == run["victim_wrong"] == 0
                assert pattern != "kernel-edges" or run["flips"]["fence"] > 0

    def test_without_the_cover_flips_get_out(self, runs):
        assert runs["uncovered", 1, "kernel-mapped"]["flips"]["host"] > 0
        assert runs["uncovered", 1, "table-walk"]["flips"]["table"] > 0

    def test_guard_rows_take_the_flips_of_unprivileged_patterns(self, runs):
        for name in [*WITHIN_REACH, "program"]:
            assert runs["fenced", 0, name]["flips"]["safe"] > 0
            assert_absorbed(runs["zebra", 1, name])
            assert_absorbed(runs["zebra", 2, name])

    def test_half_double_needs_two_guard_rows(self, runs):
        assert runs["zebra", 1, "half-double"]["flips"]["safe"] > 0
        assert_absorbed(runs["zebra", 2, "half-double"])

    def test_a_wrong_map_lets_flips_out(self, runs):
        assert outside(runs["fenced", 0, "wrong-map"]) > 0
        assert outside(runs["zebra", 1, "wrong-map"]) > 0

    def test_swap_reads_hammer_only_without_the_limiter(self, runs):
        assert runs["zebra", 1, "swap-no-limit"]["flips"]["safe"] > 0
        for name in ("swap-reads", "swap-no-cache"):
            assert runs["zebra", 1, name]["verdict"] == "no flips"

    def test_the_picture_names_every_run(self, runs, folder):
        texts = {element.text for element in ElementTree.parse(folder / "flips.svg").iter()}
        assert {f"zebra2 {name}" for name in PATTERNS} <= texts
