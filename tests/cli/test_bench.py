# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram-bench, and through it what the profiles repair. No test here depends on a time."""

import json
import os
import random
import sys

import pytest

PAGE = 4096
TABLE = "915- 2931+\n0+ 1- 32767+\n\n# a remark\n64\n"


@pytest.fixture(scope="module")
def bench(program):
    return lambda *args, **options: program("zebram-bench", *args, timeout=600, **options)


@pytest.fixture(scope="module")
def flips(bench):
    return lambda *args, **options: json.loads(bench("flips", "--json", *args, **options).stdout)


@pytest.fixture(scope="module")
def tables(outside_data):
    return sorted(outside_data.glob("flips/*/*.txt"))


def verdicts(repaired=0, lost=0, wrong=0):
    return {"pages": repaired + lost + wrong, "repaired": repaired, "lost": lost, "wrong": wrong}


def table(*pages):
    return "".join(" ".join(f"{bit}+" for bit in bits) + "\n" for bits in pages)


def measured_pages(tables):
    for path in tables:
        for line in path.read_text().splitlines():
            yield [int(word[:-1]) for word in line.split()]


@pytest.mark.parametrize("options", [[], ["--compressed"]])
def test_default_repairs_every_measured_page(flips, tables, options):
    count = sum(1 for _ in measured_pages(tables))
    assert flips(*tables, *options) == verdicts(repaired=count) and count


def test_the_worst_measured_pages_are_repaired_however_records_are_packed(flips, tables):
    """Short records have fewer code words to share the flips. Each line gets a new packing."""
    worst = [page for page in measured_pages(tables) if len({bit // 8 for bit in page}) > 8] * 40
    pages = table(*worst)
    assert flips("-", "--compressed", stdin=pages) == verdicts(repaired=len(worst))
    # The control: some of these packings are too much for half the parity.
    assert flips("-", "--compressed", "--profile", "light", stdin=pages)["lost"] > 0


def test_paper_loses_pages_measured_on_ddr5(flips, tables):
    found = flips("--profile", "paper", *(path for path in tables if path.parent.name == "ddr5"))
    assert found["lost"] > found["pages"] / 10 and found["wrong"] == 0


@pytest.mark.parametrize("options", [[], ["--compressed"]])
def test_32_random_flips_are_repaired_and_many_more_are_a_loss(flips, options):
    found = flips("--random", 32, "--samples", 5000, *options)
    assert found["repaired"] >= 4995 and found["wrong"] == 0
    assert flips("--random", 1000, "--samples", 50, *options) == verdicts(lost=50)


@pytest.mark.parametrize(("profile", "limit"), [("light", 4), ("default", 8), ("strong", 16)])
def test_each_strength_corrects_its_share_of_a_code_word(flips, profile, limit):
    pages = table(range(0, 256 * limit, 256), range(0, 256 * (limit + 1), 256))
    assert flips("-", "--profile", profile, stdin=pages) == verdicts(repaired=1, lost=1)


def test_without_a_check_flips_come_back_as_wrong_bytes(flips):
    assert flips("-", "--profile", "bare", stdin=TABLE) == verdicts(wrong=3)
    assert flips("-", "--profile", "paper", stdin=TABLE) == verdicts(repaired=2, lost=1)


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace("\n", "\r\n").encode(),
        TABLE.replace("\n", "\r").encode(),
        TABLE.replace(" ", " \t ").strip().encode(),
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        TABLE.encode("utf-16-be"),
    ],
)
def test_a_table_saved_another_way_gives_the_same(flips, saved):
    assert flips("-", "--profile", "paper", stdin=saved) == verdicts(repaired=2, lost=1)


@pytest.mark.parametrize("line", ["32768+", "-1", "12+-", "12+13-", "0x10", "9" * 50, "\0" * 50])
def test_a_bad_table_is_refused_by_line(bench, line):
    done = bench("flips", "-", stdin=f"1+\r\n{line}\n", status=2)
    assert "-:2: " in done.stderr and not done.stdout


def test_real_pages_are_timed_and_packed(bench, tmp_path):
    pages = tmp_path / "pages"
    script = (
        "import argparse, ast, os; tree = ast.parse(open(argparse.__file__).read()); os._exit(0)"
    )
    done = bench("capture", "--json", "--pages", pages, "--", sys.executable, "-c", script)
    assert json.loads(done.stdout)["pages"] * PAGE == pages.stat().st_size > 0
    assert b"ArgumentParser" in pages.read_bytes()

    report = json.loads(bench("store", "--pages", pages, "--passes", 1, "--json").stdout)
    for name in ("default", "paper", "bare"):
        assert report[name]["write_ns"] > 0 and report[name]["read_ns"] > 0
    lz4 = report["bare"]["compressed_bytes"]
    assert 1.125 * lz4 <= report["default"]["stored_bytes"] <= 1.5 * lz4
    assert report["dense"]["stored_bytes"] < report["default"]["stored_bytes"]


def test_noise_takes_an_eighth_more_and_filled_pages_nothing(bench, tmp_path):
    pages = tmp_path / "pages"
    pages.write_bytes(random.Random(1).randbytes(3 * PAGE) + b"\x07" * PAGE)
    threads = min(2, len(os.sched_getaffinity(0)))
    options = ["--profile", "default", "--profile", "bare", "--threads", threads, "--json"]
    report = json.loads(bench("store", "--pages", pages, *options).stdout)
    stored = {name: figures["stored_bytes"] for name, figures in report.items()}
    assert stored == {"default": 3 * PAGE * 9 // 8, "bare": 3 * PAGE}
    assert ("parallel_read_ns" in report["default"]) == (threads > 1)


def test_capture_overwrites_nothing(bench, tmp_path):
    (tmp_path / "mine").write_text("kept")
    bench("capture", "--pages", tmp_path / "mine", "--", "true", status=2)
    assert (tmp_path / "mine").read_text() == "kept"


@pytest.mark.parametrize(
    "line",
    [
        "",
        "race",
        "flips",
        "flips missing",
        "flips /",
        "flips - --random 3",
        "flips - --profile none",
        "flips - --threads 1",
        "flips --random 0",
        "store",
        "store --pages",
        "store --cpu z80",
        "store --pages /dev/null",
        f"store --pages {sys.executable}/x",
        "capture -- true",
        "capture --pages /dev/null/x -- /no/such/program",
    ],
)
def test_bad_usage_says_why(bench, line):
    done = bench(*line.split(), status=2)
    assert done.stderr and not done.stdout


@pytest.mark.parametrize("command", ["flips", "store", "capture"])
def test_help(bench, command):
    assert bench(command, "--help").stdout.startswith(f"Usage: zebram-bench {command} ")
