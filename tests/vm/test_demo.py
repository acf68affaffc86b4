# SPDX-License-Identifier: GPL-2.0-or-later
"""The main job from end to end, and proof that the demo can fail."""

import json

import pytest

from zebram_lab import KERNELS
from zebram_lab.demo import Demo
from zebram_lab.dram import DramOptions
from zebram_lab.guard import written_bytes, written_pages
from zebram_lab.hammer.matrix import modelled_host
from zebram_lab.host import DEFAULT_MAP


def test_demo_command(bench, program):
    bench.clear()
    done = program("zebram-lab", "demo", "--json", timeout=1800)
    report = json.loads(done.stdout)
    assert report["passed"]
    assert report["steps"][-1]["name"] == "without the cover"
    unprotected, ours, mapped, walked, mapped_uncovered, walked_uncovered = report["runs"]
    assert unprotected["flips"]["safe"] > 0 and unprotected["wrong"] > 0
    assert ours["flips"]["guard"] >= ours["repaired"] > 0
    assert ours["flips"]["safe"] == ours["wrong"] == ours["lost"] == 0
    for run in (mapped, walked):
        assert run["covered"] and sum(run["flips"].values()) > 0
        assert run["flips"]["host"] == run["flips"]["table"] == 0
    assert mapped_uncovered["flips"]["host"] > 0 and walked_uncovered["flips"]["table"] > 0


# The command above has covered the other kernel.
@pytest.mark.long
def test_every_step_holds_until_damage_is_beyond_repair(bench):
    bench.clear()
    with modelled_host(KERNELS[-1], DramOptions(seed=2), DEFAULT_MAP) as (host, dram):
        demo = Demo(host, dram)
        steps = demo.steps()
        assert any(step.name == "the guest hammers" and step.true for step in steps)

        for page in list(written_pages(demo.guest))[::200]:
            for address in written_bytes(demo.guest, page):
                host.flip(address, address % 8)
        reading = next(steps)
        assert not reading.true
        assert " 0 wrong" in reading.seen
        assert not demo.count_repairs().true
