# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram map verify, against a DRAM model whose row-buffer conflicts take real time."""

from dataclasses import replace

import pytest

from zebram_lab import MIB
from zebram_lab.dram import Dram, DramOptions
from zebram_lab.host import DEFAULT_MAP

pytestmark = pytest.mark.one_kernel

SLOW = DramOptions(conflict_ns=20_000)
# The model's rows are 256 KiB from address 0. These begin one page later.
SHIFTED = "zebram-map 1\nviews none\nrun 0 4K 0\nrun 4K 256K 1-2048\n"


@pytest.fixture(scope="module")
def dram(boot):
    with Dram(SLOW) as dram:
        machine = boot(memory=384 * MIB, plugins=[dram.plugin], time_limit=300)
        dram.attach(machine)
        machine.run(
            f"modprobe zebram && zebram pool reserve --map {DEFAULT_MAP},views=none --size 64M"
            " --save && zebram domain create vm --size 16M --aux-size 2M --policy fenced"
        )
        yield dram


def verify(dram, options=""):
    """The report, once the exit status is seen to match it and the frames to be back."""
    before = dram.machine.json("zebram pool --json")
    report = dram.machine.json(
        f"zebram map verify --json {options} >/tmp/report; echo $? >/tmp/status; cat /tmp/report"
    )
    assert int(dram.machine.get("/tmp/status")) == (report["verdict"] != "agrees")
    assert dram.machine.json("sleep 0.5 && zebram pool --json") == before
    return report


def test_the_true_map_agrees_without_hammering(dram):
    dram.reset(SLOW)
    report = verify(dram)
    print(report)
    assert report["verdict"] == "agrees"
    assert report["milliseconds"] < 60_000
    assert dram.counts().accesses == report["reads"]
    assert report["reads"] / report["milliseconds"] * 64 < 2048


def test_a_shifted_map_disagrees(dram):
    dram.reset(SLOW)
    dram.machine.run("cat >/tmp/shifted.map", stdin=SHIFTED.encode())
    report = verify(dram, "--map /tmp/shifted.map")
    print(report)
    assert report["verdict"] == "disagrees"
    assert "one row" in report["cause"]


def test_without_conflicts_it_is_inconclusive_and_reads_no_owners_frames(dram):
    dram.reset(replace(SLOW, conflict_ns=0))
    regions = dram.machine.json("zebram domain list --json --extents")["domains"][0]["regions"]
    owned = [extent for region in regions for extent in region["extents"]]
    pool = dram.machine.json("zebram pool --json")["extents"]
    with dram.tracing() as traced:
        assert verify(dram)["verdict"] == "inconclusive"
    pages = {access.address & -4096 for access in traced}
    assert len(pages) > 100
    for page in pages:
        assert any(0 <= page - extent["start"] < extent["bytes"] for extent in pool)
        assert not any(0 <= page - start < size for start, size in owned)
