# SPDX-License-Identifier: GPL-2.0-or-later
"""Half-Double in a domain's own RAM, on a bare machine. test_hammer.py does it from a guest."""

import pytest

from vm.test_module import MOUNTS, domains, regions_of
from zebram_lab import MIB
from zebram_lab.dram import Dram, DramOptions
from zebram_lab.hammerer import PAGE, Hammerer
from zebram_lab.host import DEFAULT_MAP
from zebram_lab.patterns import PATTERNS

pytestmark = pytest.mark.one_kernel

SIZE = 16 * MIB


def flips_by_region(dram, guard_rows):
    machine, name = dram.machine, f"rows{guard_rows}"
    machine.run(
        f"zebram domain create {name} --size {SIZE} --aux-size 64K --guard-rows {guard_rows}"
    )
    (domain,) = [each for each in domains(machine) if each["name"] == name]
    hammerer = Hammerer(machine, dram, f"{MOUNTS}/{name}/pc.ram 0 {SIZE}")
    hammerer.locate()
    dram.reset()
    hammerer.run(PATTERNS["half-double"], 4)
    hammerer.stop()
    pages = {flip.address & -PAGE for flip in dram.flips()}
    return {region for region, frames in regions_of(domain).items() if pages & set(frames)}


def test_two_guard_rows_stop_half_double_and_one_does_not(bench, boot):
    with Dram(DramOptions(weights=(1, 1 / 16))) as dram:
        machine = boot(memory=768 * MIB, plugins=[dram.plugin], time_limit=300)
        dram.attach(machine)
        # The program that hammers is no QEMU, and the module would not let it map a guest's RAM.
        machine.run("modprobe zebram require_cover=0")
        machine.run(f"zebram pool reserve --map {DEFAULT_MAP} --size 448M --save")
        one, two = flips_by_region(dram, 1), flips_by_region(dram, 2)
        machine.check()
        bench.clear()
    assert "pc.ram" in one
    assert two and two <= {"guard", "surplus"}
