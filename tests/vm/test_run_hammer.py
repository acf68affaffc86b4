# SPDX-License-Identifier: GPL-2.0-or-later
"""Two processes hammer each other under the DRAM model, with and without `zebram run`."""

import pytest

from zebram_lab.dram import Dram
from zebram_lab.hammerer import PAGE, Hammerer
from zebram_lab.patterns import PATTERNS

pytestmark = pytest.mark.one_kernel

CONFIG = "version = 1\nmap = haswell-2ch-1dimm-2rank,board=flat\npool-size = 16M\n"
RUN = "exec zebram run --"
NEAR = ("single-sided", "one-location", "double-sided", "zebra-aware", "9-sided")


@pytest.fixture(scope="module")
def dram(boot):
    with Dram() as dram:
        files = {"/etc/zebram/host.conf": CONFIG}
        machine = boot(cmdline="numa=fake=2", plugins=[dram.plugin], files=files, time_limit=300)
        dram.attach(machine)
        machine.run("modprobe zebram-node && zebram node stripe")
        yield dram


def attack(dram, attacker, victim):
    """The words that change in `victim`, and the cells that flip anywhere."""
    pages = {address for address, _ in victim.pages}
    dram.reset()
    dram.apply(victim.pages)
    for name in NEAR:
        attacker.run(PATTERNS[name], 4, lambda address: str(address & -PAGE in pages))
    return victim.check(), len(dram.flips())


@pytest.mark.parametrize(
    "prefixes",
    [
        pytest.param(("exec", "exec"), id="control"),
        pytest.param((RUN, "exec"), id="one"),
        pytest.param((RUN, RUN), id="both", marks=pytest.mark.long),
    ],
)
def test_hammering_from_either_side(dram, prefixes):
    one, other = (Hammerer(dram.machine, dram, "16", prefix) for prefix in prefixes)
    one.locate()
    other.locate()
    results = [attack(dram, one, other), attack(dram, other, one)]
    one.stop()
    other.stop()
    print(prefixes, results)
    for changed, flipped in results:
        assert flipped and bool(changed) == (RUN not in prefixes)
