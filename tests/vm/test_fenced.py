# SPDX-License-Identifier: GPL-2.0-or-later
"""Plain QEMU with KVM on a machine of two nodes: the pool on each, and the size of KVM's pages."""

import struct

import pytest

from qemus import COVERED, HUGE, toucher
from vm.test_module import armed, frames_of
from zebram_lab import MIB

pytestmark = pytest.mark.one_kernel

RAM = 16 * MIB
QEMU = f"exec {COVERED} qemu-system-x86_64 -accel kvm -M q35 -nodefaults -display none"


def with_pool(boot, **options):
    machine = boot(memory=768 * MIB, nodes=2, time_limit=600, **options)
    machine.run(
        "modprobe -a zebram kvm_amd &&"
        " { test -d /sys/kernel/debug/kvm || mount -t debugfs none /sys/kernel/debug; } &&"
        " zebram pool reserve --map haswell-2ch-1dimm-2rank,board=flat --size 128M --save"
    )
    return machine


@pytest.fixture(scope="module")
def machine(boot):
    """One CPU: when two take turns under QEMU 10, a nested guest's firmware sometimes crashes."""
    return with_pool(boot, files={"/toucher": toucher(RAM)})


def pool_by_node(machine):
    extents = machine.json("zebram pool --json")["extents"]
    return [sum(e["bytes"] for e in extents if e["node"] == node) for node in (0, 1)]


def test_a_size_is_shared_between_the_nodes_as_it_grows(boot):
    machine = with_pool(boot, cpus=2)
    first = pool_by_node(machine)
    machine.run("zebram pool reserve --size 192M --save")
    second = pool_by_node(machine)
    assert (sum(first), sum(second)) == (128 * MIB, 192 * MIB)
    # The kernel's image makes one node a little smaller.
    assert min(first) >= 48 * MIB and min(second) >= 80 * MIB


@pytest.mark.parametrize(("policy", "huge_pages"), [("fenced", RAM // HUGE - 1), ("zebra", 0)])
def test_narrow_rows_give_only_fenced_domains_huge_pages(machine, policy, huge_pages):
    create = f"zebram domain create {policy} --policy {policy} --size {RAM} --aux-size 4M"
    job = machine.spawn(f"{QEMU} -debugcon stdio -kernel /toucher {machine.run(create).stdout}")
    try:
        assert job.read_line() == ""
        counted = machine.run("cat /sys/kernel/debug/kvm/*-*/pages_2m").stdout
        machine.run(f"zebram audit {policy}")
    finally:
        job.kill()
        job.wait(check=False)
    assert int(counted) == huge_pages

    (domain,) = machine.json("zebram domain list --extents")["domains"]
    extents = domain["regions"][0]["extents"]
    ram = b"".join(machine.read(*extent) for extent in extents)
    for address in range(HUGE, RAM, HUGE):
        assert struct.unpack_from("<I", ram, address) == (address,)
    machine.run(
        f"zebram domain destroy {policy};"
        " while zebram domain list | grep -q dying; do sleep 0.2; done"
    )
    assert armed(machine, frames_of(extents))
