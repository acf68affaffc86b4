# SPDX-License-Identifier: GPL-2.0-or-later
"""One guest of each kind for which zebram harden has to fit its work boots and swaps.

The lab has little RAM, so a large guest is made small after it has been hardened.
"""

import re
from contextlib import ExitStack

import pytest

from vm.test_guests import PACKAGES, check_swaps
from vms import lightened, start_paused, wait_until_clean
from zebram_lab import GIB, KERNELS, MIB, Guest, Host, HostOptions, System
from zebram_lab.qemu import patched_qemu

pytestmark = pytest.mark.long

CPU = "<cpu mode='host-passthrough'/>"
OLD_MACHINES = ("pc-i440fx-2.4", "pc-i440fx-5.2", "pc-i440fx-6.2")
HOOK = "/etc/libvirt/hooks/qemu.d/zebram"


@pytest.fixture(scope="module")
def server(bench):
    options = HostOptions(
        kernel=KERNELS[-1], packages=PACKAGES, qemu=patched_qemu(), time_limit=1200
    )
    server = bench.start(Host(options))
    server.set_up_zebram()
    yield server
    bench.clear()


@pytest.fixture
def guest_of(server):
    def make(name, mib=160, **options):
        system = System(kernel=KERNELS[-1], packages=PACKAGES, memory=mib * MIB)
        return guests.push(Guest(server, name, system, **options)).unconfine()

    with ExitStack() as guests:
        yield make
    wait_until_clean(server)


def edit(guest, old, new):
    assert old in guest.xml
    guest.xml = guest.xml.replace(old, new)


def harden_large(guest, gib):
    """Gives the guest the device that it would get with so much RAM, which the lab lacks."""
    small = re.search("<memory .*</memory>", guest.xml)[0]
    edit(guest, small, f'<memory unit="G">{gib}</memory>')
    guest.harden()
    edit(guest, f'<memory unit="G">{gib}</memory>', small)


def guard_bar(guest):
    listing = guest.run("lspci -vvd 1af4:1110").stdout
    start, gib = re.search(r"Region 2: Memory at (\w+) .*size=(\d+)G", listing).groups()
    return int(start, 16), int(gib) * GIB


def memlock_limit(guest):
    limits = guest.host.get(f"/proc/{guest.pid}/limits").decode()
    return int(re.search(r"Max locked memory +(\d+)", limits)[1])


def test_an_old_machine_without_acpi_and_with_few_address_bits(server, guest_of):
    guest = guest_of("narrow")
    # QEMU drops its machine types as they age.
    offered = server.run("qemu-system-x86_64 -machine help").stdout.split()
    old = next(name for name in OLD_MACHINES if name in offered)
    edit(guest, "machine='q35'", f"machine='{old}'")
    guest.boot_from_image()
    edit(guest, "<acpi/>", "")
    narrow = "<cpu><model>qemu64</model><maxphysaddr mode='emulate' bits='35'/></cpu>"
    edit(guest, CPU, narrow)
    harden_large(guest, 12)
    guest.start()
    start, size = guard_bar(guest)
    assert size == 8 * GIB and start + size <= 1 << 35
    check_swaps(guest)


def test_a_large_uefi_guest(guest_of):
    guest = guest_of("uefi", mib=256, uefi=True)
    edit(guest, CPU, "<cpu><model>qemu64</model></cpu>")
    harden_large(guest, 48)
    guest.start()
    assert guard_bar(guest)[1] == 16 * GIB
    check_swaps(guest)


def test_a_guest_whose_memory_is_locked_under_a_hard_limit(guest_of):
    """The lab has no device to assign, but QEMU's own locking counts against the same limit."""
    guest = guest_of("locked")
    tuning = "<memtune><hard_limit unit='G'>2</hard_limit></memtune>"
    edit(guest, "<vcpu>", f"{tuning}<memoryBacking><locked/></memoryBacking><vcpu>")
    guest.harden()
    guest.start()
    assert memlock_limit(guest) == 4 * GIB
    check_swaps(guest)


def test_qemu_may_pin_the_guard_device_when_a_network_assigns_a_function(server, guest_of):
    """The hook gets the interface that libvirt would show it for an SR-IOV network."""
    guest = lightened(guest_of("function"))
    guest.harden()
    start_paused(guest)
    assert memlock_limit(guest) < GIB
    server.virsh("destroy function")
    wait_until_clean(server)

    wrapper = """#!/bin/sh
sed "s|</devices>|<interface type='hostdev'/>&|" >/run/shown.xml
. /run/real-hook </run/shown.xml
"""
    server.run(f"cp {HOOK} /run/real-hook && cat >{HOOK}", stdin=wrapper)
    try:
        start_paused(guest)
    finally:
        server.run(f"cat /run/real-hook >{HOOK}")
    assert memlock_limit(guest) == 3 * GIB + 32 * MIB
