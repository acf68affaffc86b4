# SPDX-License-Identifier: GPL-2.0-or-later
"""Zebra domains on the wide rows of servers. test_fenced.py has the control with narrow rows."""

import re
from pathlib import Path

import pytest

from qemus import HUGE, running, toucher
from vm.test_fenced import QEMU
from vm.test_hammer import assert_absorbed, hammer
from vm.test_module import MOUNTS, domains, regions_of
from zebram_lab import KERNELS, MIB
from zebram_lab.dram import Dram, DramOptions
from zebram_lab.hammerer import PAGE, Hammerer
from zebram_lab.patterns import PATTERNS

pytestmark = pytest.mark.one_kernel

MAP = Path(__file__).with_name("wide-stripes.map")
RAM = 64 * MIB
CREATE = f"zebram domain create vm --size {RAM} --aux-size 4M --fence-rows 2"


def table(row):
    return f"zebram-map 1\nviews scramble-bit3\nrun 0 {row}M 0-{768 // row - 1}\n"


@pytest.fixture(scope="module")
def modelled(bench, boot):
    files = {"/toucher": toucher(RAM), "/3.map": table(3), "/4.map": MAP, "/6.map": table(6)}
    with Dram(DramOptions(map=str(MAP))) as dram:
        machine = boot(memory=768 * MIB, plugins=[dram.plugin], files=files, time_limit=600)
        dram.attach(machine)
        # The program that hammers is no QEMU, and the module would not let it map a guest's RAM.
        machine.run("modprobe kvm_amd && modprobe zebram require_cover=0")
        machine.run("test -d /sys/kernel/debug/kvm || mount -t debugfs none /sys/kernel/debug")
        machine.run("zebram pool reserve --map /4.map --size 64M --save")
        yield dram
        bench.clear()


@pytest.fixture
def machine(modelled):
    yield modelled.machine
    modelled.machine.run(
        "zebram domain destroy vm; while zebram domain list | grep -q dying; do sleep 0.2; done"
    )


def test_a_pool_that_is_too_small_names_a_size_that_does(machine):
    refused = machine.run(CREATE, check=False).stderr
    remedy = re.search(r"'(zebram pool reserve --size (\d+)M --save)'", refused)
    assert remedy and int(remedy[2]) <= 320, refused
    machine.run(f"{remedy[1]} && {CREATE}")


# The legacy hole keeps KVM from mapping the first 2 MiB whole. A row of 3 MiB holds one huge
# page, and the RAM and aux.ram together fill 22 such rows and most of another.
@pytest.mark.parametrize(
    ("row", "least"),
    [(4, RAM // HUGE - 1), (3, 21), pytest.param(6, RAM // HUGE - 1, marks=pytest.mark.long)],
)
def test_kvm_maps_a_zebra_vm_with_huge_pages(machine, row, least):
    machine.run(f"zebram pool reserve --map /{row}.map --size 320M --save")
    arguments = machine.run(CREATE).stdout
    command = f"{QEMU.removeprefix('exec ')} -debugcon stdio -kernel /toucher {arguments}"
    with running(machine, command) as job:
        assert job.read_line() == ""
        counted = int(machine.run("cat /sys/kernel/debug/kvm/*-*/pages_2m").stdout)
        assert machine.json("zebram audit vm --json")["isolated"]
    print(f"rows of {row} MiB: {counted} of {RAM // HUGE} huge pages")
    assert counted >= least


@pytest.mark.parametrize(("policy", "hit"), [("zebra", "guard"), ("fenced", "pc.ram")])
def test_flips_from_huge_pages_fall_in_guard_rows(modelled, machine, policy, hit):
    machine.run(f"zebram pool reserve --map /4.map --size 320M --save; {CREATE} --policy {policy}")
    (domain,) = domains(machine)
    assert domain["regions"][0]["huge_pages"]
    hammerer = Hammerer(machine, modelled, f"{MOUNTS}/vm/pc.ram 0 {RAM}")
    hammerer.locate(64 * PAGE)
    modelled.reset()
    for name in ("one-location", "double-sided", "zebra-aware"):
        hammerer.run(PATTERNS[name], 3)
    hammerer.stop()
    pages = {flip.address & -PAGE for flip in modelled.flips()}
    found = {region for region, frames in regions_of(domain).items() if pages & set(frames)}
    assert hit in found and (policy == "fenced" or found <= {"guard", "surplus"})


@pytest.mark.long
def test_the_trials_pass_in_a_guest(bench, program):
    """The guest's data fills too few of these rows for the patterns with many sides."""
    names = ("single-sided", "one-location", "double-sided", "zebra-aware")
    patterns = [f"--pattern={name}" for name in names]
    options = ["--kernel", KERNELS[-1], "--map", MAP, "--policy=zebra"]
    for run in hammer(bench, program, *options, *patterns).values():
        assert_absorbed(run)
