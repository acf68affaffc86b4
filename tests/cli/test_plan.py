# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram plan, judged by views written here from the published rules and not by our checker."""

import itertools
import json
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

HASWELL = "haswell-2ch-1dimm-2rank"
ROW = 1 << 18
GIB = 1 << 30


def swap(*pairs):
    def view(row):
        for a, b in pairs:
            if (row >> a ^ row >> b) & 1:
                row ^= 1 << a | 1 << b
        return row

    return view


MIRRORS = [swap(), swap((3, 4), (5, 6), (7, 8)), swap((3, 4), (5, 6), (7, 8), (11, 13))]


def views():
    for mirror, inverted, tested in itertools.product(MIRRORS, (0, 0x22BF8), (0, 0x8, 0x5408)):
        wired = (mirror(row) ^ inverted for row in range(1 << 14))
        yield [row ^ 6 if (row & tested).bit_count() % 2 else row for row in wired]


@pytest.fixture(scope="module")
def orders():
    """The rows of the first 4 GiB in the order of each view. No view mixes them with others."""
    return [sorted(range(len(view)), key=view.__getitem__) for view in views()]


def rows(extents):
    return {r for start, size in extents for r in range(start // ROW, -(-(start + size) // ROW))}


def faults(orders, plan, pool):
    """Which invariants the plan breaks. A picture has one character for each row."""
    marks = ["." if row in pool else "h" for row in range(1 << 14)]
    broken = set()
    for letter, domain in zip("abc", plan["domains"], strict=True):
        for mark, kind in (letter.upper(), "safe"), (letter, "guard"):
            for row in rows(domain[kind]):
                if marks[row] != ".":
                    broken.add("owner")
                marks[row] = mark
    for order in orders:
        picture = "".join(marks[row] for row in order)
        for first, gap, second in re.findall(r"(?=(\w)(\.*)(\w))", picture.lower()):
            if first != second and len(gap) < plan["fence_rows"]:
                broken.add("fence")
        for letter in "ac":
            between = picture.split(letter.upper())[1:-1]
            if any(part.count(letter) < plan["guard_rows"] for part in between):
                broken.add("guard")
    return broken


def run(zebram, line, **options):
    return zebram("plan", "--map", *line.split(), **options)


@pytest.mark.parametrize(("guard", "fence"), [(1, 4), (2, 1), (3, 9)])
def test_plans_hold_in_every_view(zebram, orders, guard, fence):
    line = (
        f"{HASWELL} --pool 0x40001000-3G --pool 301M-900M --domain zebra:100M --domain fenced:1G "
        f"--domain zebra:65540K --guard-rows {guard} --fence-rows {fence} --json"
    )
    pool = rows([(GIB + ROW, 2 * GIB - ROW), (301 << 20, 599 << 20)])
    plan = json.loads(run(zebram, line).stdout)
    assert (plan["guard_rows"], plan["fence_rows"]) == (guard, fence)
    assert [(d["policy"], sum(size for _, size in d["safe"])) for d in plan["domains"]] == [
        ("zebra", 100 << 20),
        ("fenced", GIB),
        ("zebra", 65540 << 10),
    ]
    assert plan["accounts"].pop("pool") == sum(plan["accounts"].values())
    assert not faults(orders, plan, pool)

    blind = json.loads(run(zebram, line.replace(HASWELL, HASWELL + ",views=none")).stdout)
    assert faults(orders, blind, pool)


def test_two_guard_rows_leave_21_percent_safe(zebram, orders):
    domains = "--domain zebra:700M --domain fenced:4K --domain zebra:4K"
    plan = json.loads(
        run(zebram, f"{HASWELL} --pool 256M-4G {domains} --guard-rows 2 --json").stdout
    )
    assert not faults(orders, plan, rows([(256 << 20, 3840 << 20)]))
    accounts = plan["accounts"]
    assert accounts["safe"] >= 0.21 * sum(accounts[kind] for kind in ("safe", "guard", "fence"))


def test_defaults_and_table(zebram):
    table = run(zebram, f"{HASWELL} --pool 1G-2G --domain zebra:256M").stdout
    assert re.search(r"zebra +256 MiB +256 MiB", table)
    assert "guard-rows 1, fence-rows 8, views 18" in table


def test_the_picture_shows_the_plan(zebram):
    root = Path(__file__).parents[2]
    page = (root / "docs/reference/maps.md").read_text()
    line = re.search(r"zebram plan --map (.*) --svg >", page)[1]
    picture = run(zebram, line + " --svg").stdout
    assert picture == (root / "docs/plan.svg").read_text()

    shapes = list(ElementTree.fromstring(picture))[1:]
    keys = next(i for i, shape in enumerate(shapes) if shape.text == "host") - 1
    repeats = {int(s.get("y")) - 11: s.text[1:] for s in shapes if "\xd7" in (s.text or "")}
    drawn = Counter()
    for shape in shapes[:keys]:
        cells = int(shape.get("width", 0)) // 6 * int(repeats.get(int(shape.get("y")), 1))
        drawn[shape.get("fill")] += cells * ROW
    plan = json.loads(run(zebram, line + " --json").stdout)
    sizes = [plan["accounts"][key] for key in ("fence", "edge", "free")]
    sizes += [
        len(rows(d[key])) * ROW for d in plan["domains"] for key in ("safe", "guard") if d[key]
    ]
    assert [drawn[key.get("fill")] for key in shapes[keys + 2 :: 2]] == sizes


def test_says_how_much_would_fit(zebram):
    line = f"{HASWELL} --pool 1G-2G --domain fenced:100M --domain zebra:"
    done = run(zebram, line + "1G", status=1)
    assert "domain 2 (zebra:1G) does not fit" in done.stderr
    assert not done.stdout
    fits = int(re.search(r"\((\d+)K\)", done.stderr)[1])
    run(zebram, f"{line}{fits}K")
    run(zebram, f"{line}{fits + 4}K", status=1)


def test_leaves_the_hole_out_of_the_pool(zebram):
    done = run(zebram, f"{HASWELL},hole=3G,top=4G --pool 2G-5G --domain fenced:1900M --json")
    assert "1 GiB in the PCI hole" in done.stderr
    extents = json.loads(done.stdout)["domains"][0]["safe"]
    assert all(start + size <= 3 * GIB or start >= 4 * GIB for start, size in extents)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--domain zebra:1G", "no pool"),
        ("--pool 1G-2G", "no domain"),
        ("--pool 2G-1G --domain zebra:1M", "empty"),
        ("--pool 1-2G --domain zebra:1M", "multiples of 4K"),
        ("--pool 1G-17G --domain zebra:1M", "DRAM ends at"),
        ("--pool 1G-2G --domain horse:1M", "zebra:SIZE or fenced:SIZE"),
        ("--pool 1G-2G --domain zebra:1M --svg --json", "give one"),
        ("--pool 1G-2G --domain zebra:0", "positive multiple of 4K"),
        ("--pool 1G-2G --domain zebra:1M --guard-rows 0", "from 1 to 1024"),
        ("--pool 1G-2G --domain zebra:1M --fence-rows -1", "from 0 to 1024"),
    ],
)
def test_refuses_bad_usage(zebram, line, words):
    assert words in run(zebram, f"{HASWELL} {line}", status=2).stderr
