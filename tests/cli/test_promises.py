# SPDX-License-Identifier: GPL-2.0-or-later
"""Each promise of the threat model names tests that exist, and the default run has one of them.

A promise is a row of a table whose first column is "Promise". Its column "Test" has files under
tests/, each followed by parts of the names of tests in it. A file without names stands for all of
its tests.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/threat-model.md"


def promises(page):
    """Each promise, with its cell that names tests."""
    for table in re.findall(r"^\| Promise \|.*\n(?:\|.*\n?)+", page, re.MULTILINE):
        head, _, *rows = (re.split(r" *\| *", line)[1:-1] for line in table.splitlines())
        yield from ((row[0], row[head.index("Test")]) for row in rows)


def references(cell):
    """Pairs of a file and a part of a name in it."""
    files = {}
    for word in re.findall("`([^`]+)`", cell):
        if "/" in word:
            names = files.setdefault(f"tests/{word}", [])
        elif files:
            names.append(word)
    return [(file, name) for file, names in files.items() for name in names or [""]]


def names_in(file):
    path = ROOT / file
    text = path.read_text() if path.is_file() else ""
    return re.findall(r"(?:def test_|cmocka_unit_test\w*\()(\w+)", text)


@pytest.fixture(scope="module")
def fault():
    """fault(cell) says what is wrong with the tests that a cell names, if anything."""
    collect = [sys.executable, "-m", "pytest", "--collect-only", "-q", "tests/cli", "tests/vm"]
    listing = subprocess.run(collect, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    collected = set(re.findall(r"^(\S+?)::(?:\w+::)?test_(\w+)", listing, re.MULTILINE))

    def find(cell):
        runs = False
        for file, part in references(cell):
            names = [name for name in names_in(file) if part in name]
            if not names:
                return f"{file} has no test {part}"
            # The unit suite leaves nothing out.
            runs |= file.startswith("tests/unit/") or any((file, n) in collected for n in names)
        return None if runs else "the default run has none of its tests"

    return find


def test_the_default_run_tries_every_promise(fault):
    faults = {promise: fault(cell) for promise, cell in promises(PAGE.read_text())}
    assert len(faults) >= 20
    assert {promise: what for promise, what in faults.items() if what} == {}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("`vm/test_soak.py`", "none of its tests"),
        ("`vm/test_life_cycle.py`: `autostart`", "none of its tests"),
        ("by hand", "none of its tests"),
        ("`unit/remapper/plan.c`: `every_profile`, `renamed`", "has no test renamed"),
        ("`vm/test_gone.py`", "has no test"),
    ],
)
def test_a_promise_that_is_not_tried_is_noticed(fault, cell, message):
    assert message in fault(cell)
